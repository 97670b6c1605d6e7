// OpenAI's routes, below a model's own path. The frontend passes the rest of the path in a header.

import type { Context } from '../../sdk/handler/context.js';
import type { Awaitable, Handle } from '../../sdk/handler/define.js';
import {
  defineHandler,
  setDefinitionOf,
  type HandlerDefinition,
} from '../../sdk/handler/define-handler.js';
import { FieldError, PredictionException } from '../../sdk/handler/errors.js';
import { checkResults } from '../../sdk/handler/results.js';
import { isStream, type Stream } from '../../sdk/handler/stream-result.js';
import { OPENAI_ERRORS } from './errors.js';

/** Any other path has always been answered as the model's own is. */
const OPENAI_PATH =
  /^v1\/(models(\/.+)?|(chat\/)?completions|responses|embeddings|rerank|moderations|(audio|images)\/\w+)$/;

/** A request, in the form that the handler's `inference` takes. */
export interface Routed<Prepared, Output> {
  prepared: Prepared;
  /** Without it, the output is the answer. */
  respond?: (output: Output) => unknown;
}

export type Route<Model, Prepared, Output> = (
  input: unknown,
  model: Model,
  context: Context,
  idx: number,
) => Awaitable<Routed<Prepared, Output>>;

/** `routed` is absent where the model has no work to do. */
interface Call<Prepared, Output> {
  routed?: Routed<Prepared, Output>;
  output?: unknown;
}

export const unixTime = (): number => Math.floor(Date.now() / 1000);

/**
 * As `defineHandler`, with these routes and `v1/models`. Their requests share batches with the others.
 *
 * @param routesOf By path.
 */
export function defineWithRoutes<Model, Prepared, Output>(
  plain: HandlerDefinition<unknown, Model, Prepared, Output> &
    Required<Pick<HandlerDefinition<unknown, Model, Prepared, Output>, 'initialize' | 'prepare'>>,
  routesOf: (model: Model) => Record<string, Route<Model, Prepared, Output>>,
): Handle {
  let loadedAt = 0;
  const handle = defineHandler<
    unknown,
    Model,
    Call<Prepared, Output>,
    Call<Prepared, Output> | Stream
  >({
    ...plain,

    initialize(context) {
      loadedAt = unixTime();
      context.errorShapeOf = (path) => (OPENAI_PATH.test(path) ? OPENAI_ERRORS : undefined);
      return plain.initialize(context);
    },

    async prepare(input, model, context, idx) {
      const path = context.requestProcessor?.[idx]?.getRequestProperty('url_path');
      if (!path || context.batch.enveloped || !OPENAI_PATH.test(path)) {
        const prepared = await plain.prepare(input, model, context, idx);
        const respond = (output: Output): unknown => plain.respond?.(output, model, context, idx);
        return { routed: { prepared, respond: plain.respond && respond } };
      }
      if (path.startsWith('v1/models')) return { output: modelsAt(path, context, loadedAt) };
      const routes = routesOf(model);
      const route = routes[path] ?? noSuchRoute(path, Object.keys(routes));
      return { routed: await route(input, model, context, idx) };
    },

    async inference(calls, model, context, indexes) {
      const batch = calls.flatMap(({ routed }) => (routed ? [routed.prepared] : []));
      if (batch.length === 0) return calls;
      const own = indexes.filter((_, at) => calls[at]?.routed);
      const outputs = await plain.inference(batch, model, context, own);
      checkResults(outputs, batch.length);
      let next = 0;
      return calls.map((call) => {
        if (!call.routed) return call;
        const output = outputs[next++];
        // The `inference` stage lasts as long as a stream only if it can see that stream.
        const isFinal =
          output instanceof PredictionException || (isStream(output) && !call.routed.respond);
        return isFinal ? output : { routed: call.routed, output };
      });
    },

    respond(call) {
      if (isStream(call)) return call;
      const { routed, output } = call;
      return routed?.respond ? routed.respond(output as Output) : output;
    },
  });
  // A wrapper's hooks are written for the plain shapes.
  setDefinitionOf(handle, plain);
  return handle;
}

function modelsAt(path: string, { modelName }: Context, created: number): object {
  const model = { id: modelName, object: 'model', created, owned_by: 'torchserve-node' };
  const name = path.slice('v1/models/'.length);
  if (name === '') return { object: 'list', data: [model] };
  if (name === modelName) return model;
  const message = `This base URL has only the model ${modelName}`;
  throw new FieldError(message, 'model', 'model_not_found', 404);
}

function noSuchRoute(path: string, served: string[]): never {
  const message = `This model does not serve ${path}. It serves ${[...served, 'v1/models'].join(', ')}`;
  throw new FieldError(message, undefined, 'unknown_url', 404);
}
