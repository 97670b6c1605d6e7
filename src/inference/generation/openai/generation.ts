// What the chat and the completions route share: from prompts to choices, and from choices to an answer.

import { randomUUID } from 'node:crypto';
import type { Context } from '../../../sdk/handler/context.js';
import { FieldError } from '../../../sdk/handler/errors.js';
import { STILL_WORKING } from '../../../sdk/handler/stream-result.js';
import { EVENT_STREAM, eventOf } from '../../openai/errors.js';
import { always, readFields, unsupported } from '../../openai/fields.js';
import { unixTime } from '../../openai/routes.js';
import { expects } from '../../../formats/values/expects.js';
import { IN_PARTS } from '../../text/read-text.js';
import type { Encoding } from '../../text/tokenizer.js';
import type { Engine, Work } from '../engine.js';
import { checkLimits, mostNewTokens } from '../limits.js';
import { processorsFor } from '../logits-processors.js';
import { isKnownToken } from '../read-request.js';
import type { Settings } from '../setting-rules.js';
import { stopStringsFor } from '../stop-strings.js';
import { Choice, type Piece } from './choice.js';
import { openAiProcessors, type Fields } from './settings.js';

/** A token's entry under `logprobs` takes at least this much JSON. */
const BYTES_PER_LOGPROB = 60;

export interface Order {
  fields: Partial<Fields>;
  settings: Settings;
  prompts: Encoding[];
  /** The field that the prompts came from. */
  promptField: string;
  /** The limit where neither the request nor the model has one. */
  usualLimit: number;
  alternatives: number | undefined;
}

/** How a route writes its answer. */
export interface Form {
  idPrefix: string;
  object: string;
  chunkObject: string;
  whole(piece: Piece, index: number): object;
  /** What a stream says of a choice before its text. */
  opening(index: number): object | undefined;
  part(piece: Piece, index: number): object;
}

/** @throws PredictionException with 400 */
export async function workFor(
  order: Order,
  form: Form,
  engine: Engine,
  context: Context,
  idx: number,
): Promise<Work> {
  const { stream = false, stream_options: options = {}, n = 1 } = order.fields;
  const { include_usage: showsUsage } = readFields(
    options,
    { include_usage: expects.boolean },
    { include_obfuscation: always },
  );
  const choices = await choicesFor(order, engine, context, idx);
  const sequences = choices.map(({ sequence }) => sequence);
  checkLimits(sequences, engine.scheduler, engine.limits);
  const turns = (): AsyncGenerator<boolean> =>
    engine.turns.through({ sequences, streams: stream }, context.costOf(idx));

  const head = {
    id: `${form.idPrefix}-${randomUUID()}`,
    object: stream ? form.chunkObject : form.object,
    created: unixTime(),
    model: context.modelName,
  };
  const usage = (): object => {
    const firsts = sequences.filter((_, index) => index % n === 0);
    const prompt_tokens = sum(firsts.map(({ prompt }) => prompt.ids.length));
    const completion_tokens = sum(sequences.map(({ generated }) => generated.length));
    return {
      prompt_tokens,
      completion_tokens,
      total_tokens: prompt_tokens + completion_tokens,
      prompt_tokens_details: { cached_tokens: sum(firsts.map(({ reused }) => reused)) },
    };
  };
  if (!stream) {
    return async function* () {
      for await (const isOver of turns()) if (!isOver) yield STILL_WORKING;
      const written = choices.map((choice, index) => form.whole(choice.take() as Piece, index));
      return { ...head, choices: written, usage: usage() };
    };
  }

  context.setResponseContentType(idx, `${EVENT_STREAM}; charset=utf-8`);
  const eventFor = (choice: object | undefined): string =>
    choice ? eventOf({ ...head, choices: [choice], ...(showsUsage && { usage: null }) }) : '';
  const eventsOf = (choice: Choice, index: number): string => {
    const piece = choice.take();
    if (!piece) return '';
    const hasText = piece.text !== '' || piece.tokens.length > 0;
    const text = hasText ? eventFor(form.part({ ...piece, finish: null }, index)) : '';
    const end = { text: '', tokens: [], finish: piece.finish };
    return text + (piece.finish ? eventFor(form.part(end, index)) : '');
  };
  return async function* () {
    // Sent with the first turn's text, so that an early failure still gets its status.
    let opening = choices.map((_, index) => eventFor(form.opening(index))).join('');
    for await (const isOver of turns()) {
      const events = opening + choices.map(eventsOf).join('');
      opening = '';
      const totals = isOver && showsUsage ? eventOf({ ...head, choices: [], usage: usage() }) : '';
      yield isOver ? `${events}${totals}data: [DONE]\n\n` : events || STILL_WORKING;
    }
    return undefined;
  };
}

async function choicesFor(
  order: Order,
  engine: Engine,
  context: Context,
  idx: number,
): Promise<Choice[]> {
  const { fields, settings, prompts, alternatives } = order;
  const { tokenizer, isCausal } = engine;
  const { n = 1, stop = [], response_format: wanted } = fields;
  const cost = context.costOf(idx);
  cost.check('inputs', prompts.length * n, 'Each counts n times');
  const format = wanted?.type === 'text' ? undefined : wanted;
  const stops = [stop].flat().filter(Boolean);
  if (format && stops.length > 0)
    unsupported('stop', 'beside response_format it could cut the JSON short');
  const endIds = [settings.eos_token_id].flat();
  const constraints = format
    ? await (
        await import('../structure/constraint.js')
      ).constraintsFor(format, prompts.length * n, tokenizer, endIds)
    : [];
  const own = openAiProcessors(fields, (id) => isKnownToken(id, engine));
  // These would stand against the schema, or hide that the text was cut.
  const unforced = format
    ? { ...settings, forced_eos_token_id: undefined, min_new_tokens: 0 }
    : settings;
  const shared = [...processorsFor(unforced), ...own];
  const completesStop = format ? undefined : stopStringsFor(tokenizer, settings.stop_strings);

  return prompts.flatMap((prompt) => {
    const start = isCausal ? prompt.ids : [settings.decoder_start_token_id as number];
    const limit = limitFor(order, prompt, start, engine);
    cost.add('promptTokens', n * prompt.ids.length, IN_PARTS);
    cost.add('newTokens', n * limit, 'Lower max_tokens or n');
    // A default limit is seldom reached.
    if (alternatives !== undefined && !fields.stream && fields.max_tokens)
      cost.add('answerBytes', n * limit * (alternatives + 1) * BYTES_PER_LOGPROB, 'Use a stream');
    const plan = { prompt, start, limit, lead: isCausal ? start : [], stops, alternatives };
    return Array.from({ length: n }, (_, draw) => {
      const processors = [...shared, ...constraints.splice(0, 1)];
      const changesScores = own.length > 0 || format !== undefined;
      const steering = { settings: unforced, processors, completesStop, changesScores };
      return new Choice(plan, steering, tokenizer, draw);
    });
  });
}

/** A default limit gives way to the model's. One that the client asked for cannot. */
function limitFor(
  { fields: { max_tokens: asked }, settings, usualLimit, promptField }: Order,
  prompt: Encoding,
  start: readonly number[],
  engine: Engine,
): number {
  const { maxLength } = engine.tokenizer.facts;
  const room = maxLength - start.length;
  const tooLong = (what: string): never => {
    const message = `The model's maximum context length is ${maxLength} tokens, and ${what}`;
    throw new FieldError(message, promptField, 'context_length_exceeded');
  };
  if (prompt.truncated || room < 1) tooLong(`${promptField} leaves no room for an answer`);
  if (prompt.ids.length === 0) throw new FieldError(`${promptField} is empty`, promptField);
  if (asked === undefined) {
    const hasOwn = ['max_new_tokens', 'max_length'].some((name) =>
      engine.settings.stated.has(name),
    );
    const own = settings.max_new_tokens ?? (settings.max_length ?? 0) - start.length;
    const usual = hasOwn && own > 0 ? own : usualLimit;
    return Math.max(
      1,
      Math.min(usual, room, mostNewTokens(prompt, start, engine.scheduler, engine.limits)),
    );
  }
  if (asked > room)
    tooLong(`${start.length} are taken, so max_tokens may be ${room}, not ${asked}`);
  return asked;
}

const sum = (values: number[]): number => values.reduce((a, b) => a + b, 0);
