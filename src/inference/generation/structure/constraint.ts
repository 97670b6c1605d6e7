// `response_format`: each token that would make a text break its JSON schema is banned.

import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js';
import { isRecord } from '../../../formats/values/record.js';
import { messageOf } from '../../../sdk/handler/errors.js';
import { refuse } from '../../openai/fields.js';
import { tokenBytesOf } from '../../text/token-bytes.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import type { Processor } from '../logits-processors.js';
import { enforceable, Unenforceable } from './enforceable.js';
import { Grammars } from './grammars.js';
import { within } from './time-limit.js';

const FIELD = 'response_format';
const MAX_SCHEMA_LENGTH = 100_000;
const VALIDATOR_MS = 2000;
const KEPT_VALIDATORS = 16;

const validators = new Map<string, ValidateFunction>();

/**
 * Gives a processor for each of `count` texts.
 *
 * @throws PredictionException with 400 for a schema that cannot be enforced
 */
export async function constraintsFor(
  format: Record<string, unknown>,
  count: number,
  tokenizer: Tokenizer,
  endIds: readonly number[],
): Promise<Processor[]> {
  if (endIds.length === 0) refuse(FIELD, `${FIELD} needs a model that has an eos_token_id`);
  const text = schemaTextOf(format);
  const isValid = refusing(() => validatorOf(text));
  const schema = refusing(() => JSON.stringify(enforceable(JSON.parse(text))));
  const grammars = await Grammars.of(tokenizer, endIds);
  const bytesOf = tokenBytesOf(tokenizer);

  const constraint = async (): Promise<Processor> => {
    const follower = await grammars.follow(schema).catch(cannotEnforce);
    return (scores, { ids, startLength }) => {
      const mask = refusing(() => follower.next(ids.length > startLength ? ids.at(-1) : undefined));
      const allows = (id: number): boolean => ((mask[id >> 5] ?? 0) & (1 << id)) !== 0;
      for (let id = 0; id < scores.length; id++) if (!allows(id)) scores[id] = -Infinity;
      if (!scores.some((score) => score > -Infinity))
        refuse(FIELD, "The model's vocabulary and settings leave no token that the schema allows");
      if (!endIds.some(allows)) return;
      // A second library has the last word, so that no text can end that breaks the schema.
      const whole = Buffer.concat(ids.slice(startLength).map(bytesOf)).toString();
      refusing(() => {
        if (!within(VALIDATOR_MS, () => isValid(JSON.parse(whole))))
          throw new Unenforceable(`the answer broke ${isValid.errors?.at(-1)?.schemaPath}`);
      });
    };
  };
  const constraints: Processor[] = [];
  while (constraints.length < count) constraints.push(await constraint());
  return constraints;
}

function schemaTextOf({ type, json_schema: described }: Record<string, unknown>): string {
  if (type === 'json_object') return '{"type":"object"}';
  if (type !== 'json_schema')
    refuse(`${FIELD}.type`, `${FIELD}.type must be text, json_object or json_schema`);
  const schema = isRecord(described) ? described.schema : undefined;
  if (!isRecord(schema))
    return refuse(FIELD, `${FIELD}.json_schema.schema must be a JSON schema, as an object`);
  // All drafts mean the same by the keywords that are enforced.
  const text = JSON.stringify(
    { ...schema, $schema: undefined, $async: undefined },
    (_, value: unknown) => (typeof value === 'bigint' ? Number(value) : value),
  );
  if (text.length <= MAX_SCHEMA_LENGTH) return text;
  return refuse(
    FIELD,
    `The schema has ${text.length} characters, and may have ${MAX_SCHEMA_LENGTH}`,
  );
}

/** Each has a compiler of its own, since one keeps every schema that it has seen. */
function validatorOf(text: string): ValidateFunction {
  const options = {
    strict: false,
    validateFormats: false,
    code: { regExp: Object.assign(regExpOf, { code: 'regExpOf' }) },
    logger: false,
  } as const;
  const validator =
    validators.get(text) ??
    within(VALIDATOR_MS, () => new Ajv2020(options).compile(JSON.parse(text) as object));
  if (validators.size >= KEPT_VALIDATORS) validators.clear();
  validators.set(text, validator);
  return validator;
}

/** A schema counts whole characters. JavaScript does so only in patterns that keep to a stricter syntax. */
function regExpOf(pattern: string): RegExp {
  try {
    return new RegExp(pattern, 'u');
  } catch {
    return new RegExp(pattern);
  }
}

function refusing<Result>(work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    return cannotEnforce(error);
  }
}

function cannotEnforce(error: unknown): never {
  return refuse(FIELD, `The schema cannot be enforced: ${messageOf(error).slice(0, 400)}`);
}
