// Any ONNX model: its tensors in, by name, and its tensors out.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { defineHandler, expects, handlerSetting, PredictionException } from 'torchserve-node';
import { openModel, readTensorRequest, runRequests, type Tensors } from 'torchserve-node/onnx';

/** Why one of a request's tensors was refused. To the others it is only missing. */
const refusals = new WeakMap<object, PredictionException>();

export const handle = defineHandler({
  async initialize(context) {
    const stacks = handlerSetting(context, 'stack', expects.boolean);
    const model = await openModel(context, undefined, { complete: true });
    // `readTensorRequest` uses these. A slip in them should fail the load, and not a request.
    const isLabelled = ([output, file]: [string, unknown]): boolean =>
      model.outputs.some(({ name }) => name === output) &&
      typeof file === 'string' &&
      existsSync(resolve(context.modelDir, file));
    const labelFiles = expects.rule(
      "a mapping from the model's outputs to files in its directory",
      (value) => typeof value === 'object' && Object.entries(value ?? {}).every(isLabelled),
    );
    handlerSetting(context, 'labels', labelFiles);
    // It is judged when a table comes, since an older config may use the name for something else.
    handlerSetting(
      context,
      'columns',
      expects.rule('', () => true),
    );
    return { stacks, model };
  },

  prepare(input, { model }, context, idx) {
    const processor = context.requestProcessor?.[idx];
    try {
      const request = readTensorRequest(input, model, context, idx);
      return { ...request, id: context.getRequestId(idx), processor };
    } catch (error) {
      if (processor && error instanceof PredictionException) refusals.set(processor, error);
      throw error;
    }
  },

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
      leads.map((request) => request.price()),
    );
    const outputsOf = new Map(leads.map((request, index) => [request, results[index]]));
    return batch.map((request) => {
      const outputs = outputsOf.get(request) ?? {};
      if (!(outputs instanceof PredictionException)) return request.answer(outputs);
      return (request.isPart && request.processor && refusals.get(request.processor)) || outputs;
    });
  },
});
