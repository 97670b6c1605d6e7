// v1/completions

import { expects } from '../../../formats/values/expects.js';
import type { Context } from '../../../sdk/handler/context.js';
import { objectBodyOf, readFields, textsOf, unsupported } from '../../openai/fields.js';
import { fewAtATime } from '../../text/few-at-a-time.js';
import { IN_PARTS } from '../../text/read-text.js';
import { tokenBytesOf } from '../../text/token-bytes.js';
import type { Engine, Work } from '../engine.js';
import type { Piece, Scored } from './choice.js';
import { workFor, type Form } from './generation.js';
import { FIELD_RULES, IDLE_FIELDS, settingsFor } from './settings.js';

/** OpenAI's default for this route. */
const USUAL_LIMIT = 16;

const RULES = {
  prompt: expects.rule<unknown>('', () => true),
  ...FIELD_RULES,
  logprobs: expects.whole(0, 20),
  echo: expects.boolean,
};

export async function completions(
  input: unknown,
  engine: Engine,
  context: Context,
  idx: number,
): Promise<Work> {
  const cost = context.costOf(idx);
  const body = objectBodyOf(input);
  const idle = { ...IDLE_FIELDS, best_of: (value: unknown) => value === (body.n ?? 1) };
  const fields = readFields(body, RULES, idle);
  const { logprobs, echo, n = 1 } = fields;
  if (echo && logprobs !== undefined)
    unsupported('echo', "with logprobs it needs the prompt's own scores, which are not computed");
  const texts = textsOf(fields.prompt, 'prompt');
  const settings = settingsFor(fields, engine.settings);
  const { prefix = '' } = settings;
  cost.check('inputs', texts.length, IN_PARTS);
  for (const text of echo ? texts : []) cost.add('answerBytes', n * text.length, 'Leave out echo');

  const tokenizer = engine.tokenizer.chargedTo(cost);
  const order = {
    fields,
    settings,
    prompts: await fewAtATime(texts, (text) => tokenizer.encode(prefix + text)),
    promptField: 'prompt',
    usualLimit: USUAL_LIMIT,
    alternatives: logprobs,
  };
  const promptOf = (index: number): string => texts[Math.floor(index / n)] as string;
  const bytesOf = logprobs === undefined ? undefined : tokenBytesOf(tokenizer);
  return workFor(order, formFor(promptOf, echo, bytesOf), engine, context, idx);
}

function formFor(
  promptOf: (index: number) => string,
  echoes: boolean | undefined,
  bytesOf: ((id: number) => Buffer) | undefined,
): Form {
  const logprobsOf = ({ tokens }: Piece, index: number): object | null => {
    if (!bytesOf) return null;
    const start = Array.from(promptOf(index)).length;
    const nameOf = ({ id }: Scored): string => bytesOf(id).toString();
    // Parts of characters all have one name, which the likeliest of them keeps.
    const byName = (all: Scored[]): object => {
      const named = new Map<string, number>();
      for (const one of all) named.set(nameOf(one), named.get(nameOf(one)) ?? one.logprob);
      return Object.fromEntries(named);
    };
    return {
      tokens: tokens.map(nameOf),
      token_logprobs: tokens.map(({ logprob }) => logprob),
      top_logprobs: tokens.map((one) => byName([...one.likeliest, one])),
      text_offset: tokens.map(({ position }) => start + position),
    };
  };
  const part = (piece: Piece, index: number): object => ({
    index,
    text: piece.text,
    logprobs: logprobsOf(piece, index),
    finish_reason: piece.finish,
  });
  return {
    idPrefix: 'cmpl',
    object: 'text_completion',
    chunkObject: 'text_completion',
    whole: (piece, index) =>
      part({ ...piece, text: (echoes ? promptOf(index) : '') + piece.text }, index),
    opening: (index) =>
      echoes ? part({ text: promptOf(index), tokens: [], finish: null }, index) : undefined,
    part,
  };
}
