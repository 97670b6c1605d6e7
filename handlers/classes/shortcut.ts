import type { Handle } from '../../src/sdk/handler/define.js';
import { defineHandler, type HandlerDefinition } from '../../src/sdk/handler/define-handler.js';

class Answered {
  constructor(readonly answer: unknown) {}
}

/** As `defineHandler`, but a request for which `shortcut` gives anything but undefined gets that as its answer. */
export function defineWithShortcut<Input, Model, Prepared, Output>(
  shortcut: ((input: Input, model: Model) => unknown) | undefined,
  definition: HandlerDefinition<Input, Model, Prepared, Output> &
    Required<Pick<HandlerDefinition<Input, Model, Prepared, Output>, 'prepare' | 'respond'>>,
): Handle {
  if (!shortcut) return defineHandler(definition);
  return defineHandler<Input, Model, Prepared | Answered, unknown>({
    ...definition,

    async prepare(input, model, context, idx) {
      const answer = await shortcut(input, model);
      return answer === undefined
        ? definition.prepare(input, model, context, idx)
        : new Answered(answer);
    },

    async inference(batch, model, context, indexes) {
      const isOpen = (_: unknown, at: number): boolean => !(batch[at] instanceof Answered);
      const open = batch.filter(isOpen) as Prepared[];
      const outputs =
        open.length > 0
          ? [...(await definition.inference(open, model, context, indexes.filter(isOpen)))]
          : [];
      return batch.map((one) => (one instanceof Answered ? one : outputs.shift()));
    },

    respond: (output, model, context, idx) =>
      output instanceof Answered
        ? output.answer
        : definition.respond(output as Output, model, context, idx),
  });
}
