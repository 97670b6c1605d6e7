import { parseJson } from '../bodies/json-read.js';
import { isRecord } from '../bodies/record.js';
import { decodeText } from '../bodies/text.js';
import { PredictionException } from '../handler/errors.js';
import { payloadOf } from '../handler/payload.js';

/** Each text costs a pass through the model, during which the worker answers no one else. */
const MAX_TEXTS = 2048;

export interface TextRequest {
  texts: string[];
  /** Whether the client sent a list, and so expects one back. */
  isList: boolean;
}

/**
 * Reads plain text, or `{"inputs": ...}` with one text or a list, whatever the content type.
 * A file's byte-order mark and final line break are not part of its text.
 *
 * @throws PredictionException with 400
 */
export function readTexts(input: unknown): TextRequest {
  let body = payloadOf(input);
  if (body instanceof Uint8Array) body = decodeText(body) ?? invalid('the body is not UTF-8 text');
  if (typeof body === 'string') body = asInputsObject(body) ?? body.replace(/\r?\n$/, '');

  const inputs = isRecord(body) ? body.inputs : body;
  const items: unknown[] = Array.isArray(inputs) ? inputs : [inputs];
  if (items.length > MAX_TEXTS) invalid(`there are more than ${MAX_TEXTS} texts`);
  if (items.length === 0) invalid('the list of texts is empty');
  const texts = items.map((item) => {
    const text = item instanceof Uint8Array ? decodeText(item) : item;
    if (typeof text !== 'string')
      return invalid('send plain text, or JSON as {"inputs": "text"} or {"inputs": ["text"]}');
    return /\S/.test(text) ? text : invalid('the text is empty');
  });
  return { texts, isList: Array.isArray(inputs) };
}

/** Text that merely looks like JSON is still text, unless it is this very shape. */
function asInputsObject(text: string): unknown {
  if (!/^\s*\{/.test(text)) return undefined;
  try {
    const json = parseJson(text);
    return isRecord(json) && 'inputs' in json ? json : undefined;
  } catch {
    return /^\s*\{\s*"inputs"\s*:/.test(text) ? invalid('the body is not valid JSON') : undefined;
  }
}

function invalid(reason: string): never {
  throw new PredictionException(`Invalid input: ${reason}`, 400);
}
