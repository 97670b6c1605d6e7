import type { Context } from '../../src/sdk/handler/context.js';
import type { Awaitable, Definition, Handle } from '../../src/sdk/handler/define.js';
import { definitionOf } from '../../src/sdk/handler/define-handler.js';
import { cannotExplain, PredictionException } from '../../src/sdk/handler/errors.js';
import { defaultDescription } from '../../src/sdk/handler/stages.js';
import { isStream, type Stream } from '../../src/sdk/handler/stream-result.js';
import { builtInNames, taskOfHandler } from '../catalogue.js';
import { defineWithShortcut } from './shortcut.js';

export interface Wrapping<Input, State, Answer> extends Pick<
  Definition<Input, State>,
  'input' | 'initialize'
> {
  /** Per request. Gives the answer to one that needs no model, and otherwise undefined. */
  shortcut?: (input: Input, state: State) => unknown;
  /** Per request. Gives the body that the built-in gets. */
  request?: (input: Input, state: State, context: Context, idx: number) => unknown;
  /** Per request. Gives the response, from the built-in's. A stream's chunks pass unchanged. */
  answer?: (answer: Answer, input: Input, state: State, context: Context, idx: number) => unknown;
}

interface Loaded<State> {
  inner: NonNullable<ReturnType<typeof definitionOf>>;
  model: unknown;
  state: State;
}

interface Carried<Input> {
  input: Input;
  value: unknown;
}

/** A built-in handler with another request or answer. It keeps its settings, batching and limits. */
export function wrapBuiltIn<Answer = unknown, Input = unknown, State = undefined>(
  name: string,
  wrapping: Wrapping<Input, State, Answer>,
): Handle {
  const task = taskOfHandler(name);
  if (!task) throw new Error(`There is no built-in "${name}"; they are ${builtInNames()}`);
  const { shortcut, request = (input) => input, answer = (given) => given } = wrapping;

  const skip = shortcut && ((input: Input, { state }: Loaded<State>) => shortcut(input, state));
  return defineWithShortcut<Input, Loaded<State>, Carried<Input>, Carried<Input>>(skip, {
    input: wrapping.input,

    async initialize(context) {
      const inner = definitionOf((await task.load()).handle as Handle);
      if (!inner) throw new Error(`${name} cannot be wrapped`);
      const model = await inner.initialize?.(context);
      return { inner, model, state: (await wrapping.initialize?.(context)) as State };
    },

    async prepare(input, { inner, model, state }, context, idx): Promise<Carried<Input>> {
      const body = await request(input, state, context, idx);
      return {
        input,
        value: inner.prepare ? await inner.prepare(body, model, context, idx) : body,
      };
    },

    async inference(batch, { inner, model }, context, indexes) {
      const values = batch.map(({ value }) => value);
      return (await inner.inference(values, model, context, indexes)).map((value, at) =>
        value instanceof PredictionException ? value : { ...(batch[at] as Carried<Input>), value },
      );
    },

    async respond({ input, value }: Carried<Input>, { inner, model, state }, context, idx) {
      const given = inner.respond ? await inner.respond(value, model, context, idx) : value;
      const change = (whole: unknown): unknown =>
        answer(whole as Answer, input, state, context, idx);
      return isStream(given) ? changingEnd(given, change) : change(given);
    },

    describeHandle: ({ inner, model }, context) =>
      inner.describeHandle?.(model, context) ?? defaultDescription(context),

    async explainHandle(input, { inner, model, state }, context, idx, target) {
      if (!inner.explainHandle) throw cannotExplain();
      const body = await request(input, state, context, idx);
      return inner.explainHandle(body, model, context, idx, target);
    },
  });
}

/** A generator's whole answer is what its stream returns. */
async function* changingEnd(
  stream: Stream,
  change: (whole: unknown) => Awaitable<unknown>,
): AsyncGenerator<unknown, unknown> {
  const whole = (yield* stream) as unknown;
  return whole === undefined ? whole : await change(whole);
}
