import { unstack, type Tensor } from '../../src/formats/tensor/tensor.js';
import type { OnnxModel, Tensors } from '../../src/inference/onnx/model.js';
import { runRequests } from '../../src/inference/onnx/run-requests.js';
import type { ImageInput } from '../../src/inference/vision/image-input.js';
import type { Context } from '../../src/sdk/handler/context.js';
import type { Cost } from '../../src/sdk/handler/cost.js';
import { forEachRequest, type Awaitable, type Handle } from '../../src/sdk/handler/define.js';
import { PredictionException } from '../../src/sdk/handler/errors.js';
import { occludePicture, windowOf } from '../parts/occlusion.js';
import { defineWithShortcut } from './shortcut.js';

export interface StageRequest {
  body: unknown;
  /** What `preprocess` made of it. */
  feeds: Tensors;
  context: Context;
  idx: number;
}

/** Each stage sees one request, and its tensors are a batch of one. */
export interface Stages<State extends { model: OnnxModel }> {
  initialize: (context: Context) => Awaitable<State>;
  /** Gives the answer to a request that needs no model, and otherwise undefined. */
  shortcut?: (body: unknown, state: State) => unknown;
  preprocess: (body: unknown, state: State, cost: Cost) => Awaitable<Tensors>;
  /** By default the state's `model` is run, once for all of a batch's requests that have one shape. */
  inference?: (feeds: Tensors, state: State) => Awaitable<Tensors>;
  postprocess: (outputs: Tensors, request: StageRequest, state: State) => unknown;
  /** Answers a request to `/explanations`, which otherwise gets a 501. */
  explain?: (request: StageRequest, state: State, target: unknown) => unknown;
}

/** An `explain` for a classifier of pictures, by occlusion. */
export function explainPicture(
  { feeds, context, idx }: StageRequest,
  { model, input }: { model: OnnxModel; input: ImageInput },
  target: unknown,
): Promise<Tensor> {
  const [picture] = unstack(Object.values(feeds)[0] as Tensor) as [Tensor];
  const [window, cost] = [windowOf(context), context.costOf(idx)];
  return occludePicture(picture, { model, input, window, target, cost });
}

/** Builds a `handle` from stages that can each be tested alone. */
export function defineStages<State extends { model: OnnxModel }>(stages: Stages<State>): Handle {
  const { initialize, preprocess, inference, postprocess, explain } = stages;
  const prepare = async (
    body: unknown,
    state: State,
    context: Context,
    idx: number,
  ): Promise<StageRequest> => {
    const feeds = await preprocess(body, state, context.costOf(idx));
    return { body, feeds, context, idx };
  };
  return defineWithShortcut(stages.shortcut, {
    initialize(context) {
      if (Object.is(explain, explainPicture)) windowOf(context);
      return initialize(context);
    },
    prepare,
    explainHandle:
      explain &&
      (async (body, state, context, idx, target) =>
        explain(await prepare(body, state, context, idx), state, target)),

    async inference(requests, state) {
      const all = requests.map(({ feeds }) => feeds);
      const results = await (inference
        ? forEachRequest(all, (feeds) => inference(feeds, state))
        : runRequests(state.model, all));
      return results.map((outputs, at) =>
        outputs instanceof PredictionException
          ? outputs
          : { outputs, request: requests[at] as StageRequest },
      );
    },

    respond: ({ outputs, request }: { outputs: Tensors; request: StageRequest }, state) =>
      postprocess(outputs, request, state),
  });
}
