// `response_format`: a library masks each token that would make the text break its JSON schema.

import { Script, createContext } from 'node:vm';
import type { ResponseFormat } from '@huggingface/transformers-structured-output';
import { isRecord } from '../../../formats/values/record.js';
import { messageOf } from '../../../sdk/handler/errors.js';
import { refuse } from '../../openai/fields.js';
import { tokenBytesOf } from '../../text/token-bytes.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import type { Processor } from '../logits-processors.js';

const FIELD = 'response_format';
const MAX_SCHEMA_LENGTH = 100_000;
/** A small schema can take exponential time, and others wait while a mask is made. */
const [FIRST_MS, MS_PER_TOKEN] = [2000, 100];
/** The library keeps a schema's masks for as long as its object lives. */
const KEPT_SCHEMAS = 8;

/** How the library's processor is called by transformers.js. */
interface Masker {
  _call(ids: (readonly number[])[], logits: { dims: number[]; data: Float32Array }): unknown;
}

const vocabularies = new WeakMap<Tokenizer, object>();
const formats = new Map<string, ResponseFormat>();

/** Undefined for plain text. */
export function formatOf(given: Record<string, unknown>): ResponseFormat | undefined {
  if (given.type === 'text') return undefined;
  if (given.type === 'json_object') return { type: 'json_object' };
  if (given.type !== 'json_schema')
    refuse(`${FIELD}.type`, `${FIELD}.type must be text, json_object or json_schema`);
  const schema = isRecord(given.json_schema) ? given.json_schema.schema : undefined;
  if (!isRecord(schema))
    return refuse(FIELD, `${FIELD}.json_schema.schema must be a JSON schema, as an object`);
  const text = textOf(schema);
  const format =
    formats.get(text) ??
    ({ type: 'json_schema', json_schema: JSON.parse(text) as unknown } as ResponseFormat);
  formats.delete(text);
  formats.set(text, format);
  if (formats.size > KEPT_SCHEMAS) formats.delete(formats.keys().next().value as string);
  return format;
}

function textOf(schema: object): string {
  const text = JSON.stringify(schema, (_, value: unknown) =>
    typeof value === 'bigint' ? Number(value) : value,
  );
  if (text.length <= MAX_SCHEMA_LENGTH) return text;
  return refuse(
    FIELD,
    `The schema has ${text.length} characters, and may have ${MAX_SCHEMA_LENGTH}`,
  );
}

/**
 * Gives a maker of processors, of which each follows one text.
 *
 * @throws PredictionException with 400 for a schema that cannot be enforced
 */
export async function constraintsFor(
  format: ResponseFormat,
  tokenizer: Tokenizer,
  endIds: readonly number[],
): Promise<() => Processor> {
  const [endId = refuse(FIELD, `${FIELD} needs a model that has an eos_token_id`)] = endIds;
  const { StructuredOutputProcessor } = await import('@huggingface/transformers-structured-output');
  const vocabularyOf = (size: number): object => {
    const vocabulary = vocabularies.get(tokenizer) ?? describe(tokenizer, size, endIds);
    vocabularies.set(tokenizer, vocabulary);
    StructuredOutputProcessor.warmup(vocabulary);
    return vocabulary;
  };
  const allowance = new Allowance();
  const maskerFor = (vocabulary: object): Masker =>
    allowance.spend(
      () => new StructuredOutputProcessor(vocabulary, format).processors[0] as unknown as Masker,
    );
  // The schema is judged now, while the request can still get a status.
  maskerFor({ tokens: [[]], eosTokenId: 0 });

  return () => {
    let masker: Masker | undefined;
    return (scores, { ids }) => {
      const own = (masker ??= maskerFor(vocabularyOf(scores.length)));
      // The library knows of one end. Where it allows that, it allows each of them.
      const ends = endIds.map((id) => scores[id] as number);
      scores[endId] = 0;
      allowance.spend(() => own._call([ids], { dims: [1, scores.length], data: scores }));
      if (scores[endId] === 0) endIds.forEach((id, at) => (scores[id] = ends[at] as number));
      if (!scores.some((score) => score > -Infinity))
        refuse(FIELD, "The model's other settings ban every token that the schema allows");
    };
  };
}

function describe(tokenizer: Tokenizer, size: number, endIds: readonly number[]): object {
  const bytesOf = tokenBytesOf(tokenizer);
  const ids = Array.from({ length: size }, (_, id) => id);
  const tokens = ids.map((id) => (tokenizer.spelledTokenOf(id) ? bytesOf(id) : Buffer.of()));
  const silent = ids.filter((id) => tokens[id]?.length === 0);
  return { tokens, eosTokenId: endIds[0], specialTokenIds: [...silent, ...endIds] };
}

/** Only a script's timeout can stop code that never yields. */
const [caller, callerScope] = [new Script('work()'), createContext({ work: undefined })];

class Allowance {
  private msLeft = FIRST_MS;

  spend<Result>(work: () => Result): Result {
    const start = performance.now();
    callerScope.work = work;
    try {
      return caller.runInContext(callerScope, { timeout: Math.ceil(this.msLeft) }) as Result;
    } catch (error) {
      const isLate = (error as { code?: unknown }).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT';
      const why = isLate ? 'it takes too long to check' : messageOf(error);
      return refuse(FIELD, `The schema cannot be enforced: ${why}`);
    } finally {
      callerScope.work = undefined;
      const left = Math.max(0, this.msLeft - (performance.now() - start));
      this.msLeft = Math.min(FIRST_MS, left + MS_PER_TOKEN);
    }
  }
}
