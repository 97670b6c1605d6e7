// A body is an object, a string or bytes, by its content type. These read it whichever it is.

import { parseJson } from '../../formats/values/json-read.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import { invalidInput } from './errors.js';
import { payloadOf } from './payload.js';

/**
 * A string as it is, even a blank one, or bytes as text.
 *
 * @param field Its name, for the message, if the value is a field's.
 * @throws PredictionException with 400 for anything else
 */
export function asText(value: unknown, field?: string): string {
  const content = field === undefined ? payloadOf(value) : value;
  const text = content instanceof Uint8Array ? decodeText(content) : content;
  if (typeof text === 'string') return text;
  return invalidInput(
    field === undefined ? 'send UTF-8 text' : `send JSON with a text in "${field}"`,
  );
}

/** The body as JSON. Undefined if it is text or bytes that are not JSON. */
export function asJson(body: unknown): unknown {
  const text = body instanceof Uint8Array ? decodeText(body) : body;
  if (typeof text !== 'string') return text;
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** The value at this path of a JSON body. Undefined if there is none. */
export function fieldOf(body: unknown, ...path: (string | number)[]): unknown {
  const step = (value: unknown, key: string | number): unknown =>
    (isRecord(value) || Array.isArray(value)) && Object.hasOwn(value, key)
      ? Reflect.get(value, key)
      : undefined;
  const json = asJson(body);
  const found = path.reduce(step, json);
  // An envelope's instance may hold the body in its `data`.
  const inner = found === undefined ? payloadOf(json) : json;
  return inner === json ? found : path.reduce(step, asJson(inner));
}
