import { parseJson } from '../../formats/values/json-read.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import type { Cost } from '../../sdk/handler/cost.js';
import { invalidInput } from '../../sdk/handler/errors.js';
import { payloadOf } from '../../sdk/handler/payload.js';
import { v2ParametersOf } from '../../sdk/handler/v2-request.js';

export const IN_PARTS = 'Send the inputs in several requests';
const USAGE = 'send plain text, or JSON as {"inputs": "text"} or {"inputs": ["text"]}';

export interface TextRequest {
  inputs: unknown[];
  /** Whether the client sent a list, and so expects one back. */
  isList: boolean;
  parameters: Record<string, unknown>;
}

export interface TextFormat {
  /** The fields of an input that is an object. Such an input may come without `inputs` around it. */
  fields?: readonly string[];
  /** For answers that point into the text. Otherwise a file's CRLF becomes LF. */
  keepsLineEnds?: boolean;
  /** @internal Whether a list of messages is one input. It may come under `messages`. */
  chats?: boolean;
  /** @internal Its keys are the names of the handler's parameters. */
  parameters?: object;
}

export function isChat(input: unknown): input is unknown[] {
  return Array.isArray(input) && isRecord(input[0]);
}

/**
 * Reads plain text, or `{"inputs": ..., "parameters": {...}}` with one input or a list, whatever the
 * content type. A file's byte-order mark and final line break are not part of its text.
 *
 * @throws PredictionException with 400
 */
export function readTextRequest(
  input: unknown,
  cost: Cost,
  { fields = [], keepsLineEnds, chats, parameters: known }: TextFormat = {},
): TextRequest {
  const outer = v2ParametersOf(input, known);
  let body = payloadOf(input);
  if (body instanceof Uint8Array)
    body = decodeText(body) ?? invalidInput('the body is not UTF-8 text');
  if (typeof body === 'string') {
    // An element of a KServe v2 tensor is no file, and a prompt's line breaks matter.
    const text = outer ? body : body.replace(/\r?\n$/, '');
    body =
      asRequestObject(text, ['inputs', ...fields, ...(chats ? ['messages'] : [])]) ??
      (keepsLineEnds || outer ? text : text.replaceAll('\r\n', '\n'));
  }

  if (chats && isRecord(body) && Array.isArray(body.messages) && body.inputs === undefined) {
    const { messages, ...others } = body;
    body = { ...others, inputs: messages };
  }
  const { inputs, parameters, ...others } = isRecord(body)
    ? body
    : { inputs: body, parameters: undefined };
  if (!isRecord(parameters ?? {})) invalidInput('"parameters" must be an object');
  const entries = Object.entries(others);
  const isField = ([name]: [string, unknown]): boolean =>
    inputs === undefined && fields.includes(name);
  const content =
    inputs ?? (entries.some(isField) ? spread(entries.filter(isField), cost) : invalidInput(USAGE));

  const isList = Array.isArray(content) && !(chats && isChat(content));
  const items = isList ? (content as unknown[]) : [content];
  cost.check('inputs', items.length, IN_PARTS);
  if (items.length === 0) invalidInput('the list of inputs is empty');
  // What stands beside `inputs`, such as `stream`, is a parameter too, so that nothing is ignored.
  const beside = Object.fromEntries(entries.filter((entry) => !isField(entry)));
  return {
    inputs: items,
    isList,
    parameters: { ...outer, ...beside, ...(parameters as object) },
  };
}

/** @throws PredictionException with 400, unless the value is text that is not blank */
export function textOf(value: unknown, name = 'text'): string {
  const text = value instanceof Uint8Array ? decodeText(value) : value;
  if (typeof text !== 'string')
    return invalidInput(name === 'text' ? USAGE : `"${name}" must be text`);
  return /\S/.test(text) ? text : invalidInput(`the ${name} is empty`);
}

/** One input, or one for each element where fields are lists, as in several questions on one context. */
function spread(fields: [string, unknown][], cost: Cost): unknown {
  const lengths = new Set(
    fields.flatMap(([, value]) => (Array.isArray(value) ? [value.length] : [])),
  );
  const [length] = lengths;
  if (length === undefined) return Object.fromEntries(fields);
  if (lengths.size > 1) invalidInput('its lists differ in length');
  cost.check('inputs', length, IN_PARTS);
  const at = (index: number): unknown =>
    Object.fromEntries(
      fields.map(([name, value]) => [name, Array.isArray(value) ? value[index] : value]),
    );
  return Array.from({ length }, (_, index) => at(index));
}

/** Text that merely looks like JSON is still text, unless it has one of these keys. */
function asRequestObject(text: string, keys: string[]): unknown {
  if (!/^\s*\{/.test(text)) return undefined;
  try {
    const json = parseJson(text);
    return isRecord(json) && keys.some((key) => key in json) ? json : undefined;
  } catch {
    const firstKey = /^\s*\{\s*"(\w+)"\s*:/.exec(text)?.[1] ?? '';
    return [...keys, 'parameters'].includes(firstKey)
      ? invalidInput('the body is not valid JSON')
      : undefined;
  }
}
