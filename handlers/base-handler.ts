// Any ONNX model: its tensors in, by name, and its tensors out.

import { defineHandler, expects, handlerSetting, PredictionException } from 'torchserve-node';
import { openModel, readTensorRequest, runRequests, type Tensors } from 'torchserve-node/onnx';

export const handle = defineHandler({
  initialize: async (context) => ({
    stacks: handlerSetting(context, 'stack', expects.boolean),
    model: await openModel(context),
  }),

  prepare: (input, { model }, context, idx) => ({
    ...readTensorRequest(input, model, context, idx),
    id: context.getRequestId(idx),
  }),

  async inference(batch, { model, stacks }) {
    // The kservev2 envelope hands over a request's tensors one by one. The first of them gets the outputs.
    const firsts = new Map<string | undefined, Tensors>();
    const leads = batch.filter(({ isPart, id, feeds }) => {
      const first = isPart && firsts.get(id);
      if (first) Object.assign(first, feeds);
      else if (isPart) firsts.set(id, feeds);
      return !first;
    });
    const results = await runRequests(
      model,
      leads.map(({ feeds }) => feeds),
      stacks,
    );
    const outputsOf = new Map(leads.map((request, index) => [request, results[index]]));
    return batch.map((request) => {
      const outputs = outputsOf.get(request) ?? {};
      return outputs instanceof PredictionException ? outputs : request.answer(outputs);
    });
  },
});
