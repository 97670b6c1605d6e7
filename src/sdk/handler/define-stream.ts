import type { Context } from './context.js';
import { define, readInput, type Definition, type Handle } from './define.js';
import { inStreamingStage } from './stages.js';
import type { Stream } from './stream-result.js';

export interface StreamDefinition<Input, Model> extends Definition<Input, Model> {
  /** Per request. Each chunk is sent before the next is asked for. */
  stream: (input: Input, model: Model, context: Context, idx: number) => Stream;
}

/** Builds a `handle` that streams to each request by itself, in any of the batching modes. */
export function defineStream<Input = unknown, Model = undefined>(
  definition: StreamDefinition<Input, Model>,
): Handle {
  if (typeof definition.stream !== 'function') {
    throw new TypeError('defineStream needs a stream function');
  }

  return define(definition, (data, model, context) =>
    inStreamingStage(context, 'handle', () =>
      data.map(async function* (row, idx) {
        const input = await readInput(definition, row, context);
        return (yield* definition.stream(input, model, context, idx)) as unknown;
      }),
    ),
  );
}
