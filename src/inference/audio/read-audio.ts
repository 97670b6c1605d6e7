// From a request to its audio file and its parameters.

import { decodeText } from '../../formats/values/text.js';
import { isRecord } from '../../formats/values/record.js';
import { asJson } from '../../sdk/handler/body.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { payloadOf } from '../../sdk/handler/payload.js';
import type { RequestProcessor } from '../../sdk/handler/request-processor.js';
import { v2ParametersOf } from '../../sdk/handler/v2-request.js';

const USAGE =
  'send an audio file as the body, as the form field "file", or as {"inputs": "<base64>"}';
const FILE_FIELDS = ['file', 'data', 'body'];
const MOST_FIELDS = 64;
const BASE64 = /^\s*(?:data:[^,]*,)?([\w+/=-][\w+/=\s-]*)$/;

export interface AudioRequest {
  file: Uint8Array;
  parameters: Record<string, unknown>;
}

/**
 * A form's fields, other than its file. A field that is sent several times, or ends in `[]`, is a list.
 *
 * @param texts The fields that stay text, even where they look like JSON.
 */
export function formFieldsOf(
  processor: RequestProcessor | undefined,
  texts: readonly string[],
): Record<string, unknown> {
  const fields = new Map<string, unknown[]>();
  const parameters = processor?.parameters ?? [];
  if (parameters.length > MOST_FIELDS) invalidInput(`the form has more than ${MOST_FIELDS} fields`);
  if (parameters.filter(({ name }) => FILE_FIELDS.includes(name)).length > 1)
    invalidInput('the form has several files, and a request takes one');
  for (const { name, value } of parameters) {
    if (!value || FILE_FIELDS.includes(name)) continue;
    const text =
      decodeText(value) ?? invalidInput(`the field ${name.slice(0, 40)} is not text; ${USAGE}`);
    // Python writes its booleans with a capital.
    const read = texts.includes(name)
      ? text
      : (asJson(text.replace(/^(True|False)$/, (word) => word.toLowerCase())) ?? text);
    if (text !== '') fields.set(name, [...(fields.get(name) ?? []), read]);
  }
  return Object.fromEntries(
    [...fields].map(([name, all]) =>
      name.endsWith('[]') ? [name.slice(0, -2), all] : [name, all.length > 1 ? all : all[0]],
    ),
  );
}

/**
 * @param fields From `formFieldsOf`.
 * @param known Its keys are the names of the handler's parameters.
 * @throws PredictionException with 400
 */
export function readAudioRequest(
  input: unknown,
  fields: Record<string, unknown> = {},
  known?: object,
): AudioRequest {
  const payload = payloadOf(input);
  const body = (opensObject(payload) ? asJson(payload) : undefined) ?? payload;
  const outer = v2ParametersOf(input, known);
  if (!isRecord(body) || body.inputs === undefined)
    return {
      file: bytesOf(isRecord(body) ? body.file : body),
      parameters: { ...outer, ...fields },
    };
  const { inputs, parameters, ...beside } = body;
  if (!isRecord(parameters ?? {})) invalidInput('"parameters" must be an object');
  return { file: bytesOf(inputs), parameters: { ...outer, ...beside, ...(parameters as object) } };
}

const startOf = (bytes: Uint8Array): string =>
  Buffer.from(bytes.subarray(0, 128)).toString('latin1');

function opensObject(payload: unknown): boolean {
  const start = payload instanceof Uint8Array ? startOf(payload) : payload;
  return typeof start === 'string' && /^(\xef\xbb\xbf|\xff\xfe)?\s*\{/.test(start);
}

function bytesOf(value: unknown): Uint8Array {
  const isBytes = value instanceof Uint8Array;
  if (isBytes && !BASE64.test(startOf(value))) return value;
  const text = isBytes ? decodeText(value) : value;
  const encoded = typeof text === 'string' ? BASE64.exec(text)?.[1] : undefined;
  if (encoded !== undefined) return Buffer.from(encoded, 'base64');
  return isBytes ? value : invalidInput(USAGE);
}
