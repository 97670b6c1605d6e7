// From a request's parameters to the input of a define function.

import type { StandardSchemaV1 } from '@standard-schema/spec';
import { TooDeepError } from '../../formats/values/limits.js';
import { parseJsonBytes } from '../../formats/values/media.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import type { Context } from './context.js';
import { PredictionException } from './errors.js';
import { v2RequestOf, withRequest } from './v2-request.js';

const MAX_ISSUES_SHOWN = 5;

/** A request's `data`, else its `body`, else all its parameters. An instance is its own input. */
export function inputOf(row: unknown, context: Context): unknown {
  if (context.batch.enveloped || !isRecord(row)) return row;
  if (Object.hasOwn(row, 'data')) return row.data;
  return Object.hasOwn(row, 'body') ? row.body : row;
}

/** The class that a request to `/explanations` asks about. */
export function targetOf(row: unknown, context: Context): unknown {
  return [row, inputOf(row, context)].filter(isRecord).find((each) => 'target' in each)?.target;
}

/** @throws PredictionException with 400 when no reading of the input fits the schema */
export async function validate(schema: StandardSchemaV1, input: unknown): Promise<unknown> {
  let complaint:
    { issues: readonly StandardSchemaV1.Issue[]; rank: number; note?: string } | undefined;
  for (const { value, rank, note } of readingsOf(input)) {
    const result = await schema['~standard'].validate(value);
    // An object schema with no required field takes a Buffer for an object, and keeps nothing of it.
    const ignoredBytes =
      rank === 0 && Buffer.isBuffer(value) && !result.issues && (await takesAnyObject(schema));
    if (ignoredBytes) continue;
    if (!result.issues) return result.value;
    if (!complaint || rank > complaint.rank) complaint = { issues: result.issues, rank, note };
  }
  const issues = complaint?.issues ?? [{ message: 'the body is not text' }];
  const shown = issues.slice(0, MAX_ISSUES_SHOWN).map(describeIssue);
  if (issues.length > shown.length) shown.push(`and ${issues.length - shown.length} more`);
  const note = complaint?.note ? ` (${complaint.note})` : '';
  throw new PredictionException(`Invalid input: ${shown.join('; ')}${note}`, 400);
}

const verdicts = new WeakMap<StandardSchemaV1, Promise<boolean>>();

/** Whether it takes an empty object, and yet is not a schema that takes everything. */
function takesAnyObject(schema: StandardSchemaV1): Promise<boolean> {
  const takes = async (value: unknown): Promise<boolean> =>
    !(await schema['~standard'].validate(value)).issues;
  const judge = async (): Promise<boolean> => (await takes({})) && !(await takes(0));
  // A schema's own code may throw on these made-up values.
  const verdict = verdicts.get(schema) ?? judge().catch(() => false);
  verdicts.set(schema, verdict);
  return verdict;
}

interface Reading {
  value: unknown;
  /** If no reading fits, the client hears about the highest: the one it most likely meant. */
  rank: number;
  note?: string;
}

/** `curl -T`, gRPC, workflows and form fields carry no content type, so bytes may be anything. */
function* readingsOf(input: unknown): Generator<Reading> {
  yield { value: input, rank: 0 };
  if (Buffer.isBuffer(input)) {
    const json = tryJson(input);
    if (!(json instanceof SyntaxError)) yield { value: json, rank: 2 };
    const text = decodeText(input);
    const meantAsJson = json instanceof SyntaxError && /^\s*[[{]/.test(text ?? '');
    const note = meantAsJson ? `the body is not valid JSON: ${json.message}` : undefined;
    if (text !== undefined) yield { value: text, rank: 1, note };
  } else if (isRecord(input) && Object.values(input).some((field) => Buffer.isBuffer(field))) {
    const asText = (bytes: Buffer): unknown => decodeText(bytes) ?? bytes;
    const asJson = (bytes: Buffer): unknown => {
      const json = tryJson(bytes);
      return json instanceof SyntaxError ? asText(bytes) : json;
    };
    yield { value: withFieldsRead(input, asJson), rank: 2 };
    yield { value: withFieldsRead(input, asText), rank: 1 };
  }
}

function withFieldsRead(
  fields: Record<string, unknown>,
  read: (bytes: Buffer) => unknown,
): unknown {
  const copy = Object.fromEntries(
    Object.entries(fields).map(([name, value]) => [
      name,
      Buffer.isBuffer(value) ? read(value) : value,
    ]),
  );
  return withRequest(copy, v2RequestOf(fields));
}

/** The value, or the SyntaxError. */
function tryJson(bytes: Buffer): unknown {
  try {
    return parseJsonBytes(bytes);
  } catch (error) {
    if (error instanceof TooDeepError) throw new PredictionException(error.message, 400);
    return error;
  }
}

function describeIssue({ message, path = [] }: StandardSchemaV1.Issue): string {
  const keys = path.map((segment) => String(typeof segment === 'object' ? segment.key : segment));
  const text = message.replace(/^Invalid input: /, '');
  return keys.length > 0 ? `${keys.join('.')}: ${text}` : text;
}
