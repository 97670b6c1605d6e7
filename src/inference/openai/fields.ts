// The fields of a request to an OpenAI route. Each is honoured, is known to change nothing, or is refused.

import { complaintAbout, expects, type Rules } from '../../formats/values/expects.js';
import { isRecord } from '../../formats/values/record.js';
import { asJson } from '../../sdk/handler/body.js';
import { FieldError } from '../../sdk/handler/errors.js';

/** For each field that is not honoured: whether this value of it leaves the answer as it is. */
export type Idle = Record<string, (value: unknown) => boolean>;

export const always = (): boolean => true;
export const isEmpty = (value: unknown): boolean =>
  value === '' || (Array.isArray(value) && value.length === 0);
export const anyText = expects.rule<string>('a text', (value) => typeof value === 'string');

/** The URL chooses the model, and the others are for OpenAI's own accounts. */
const IDLE_EVERYWHERE = ['model', 'user', 'metadata', 'safety_identifier', 'service_tier'];

export function refuse(field: string, message: string, kind = 'invalid_value'): never {
  throw new FieldError(message, field, kind);
}

export function lacks(field: string): never {
  return refuse(field, `${field} is required`, 'missing_required_parameter');
}

export function unsupported(field: string, why = ''): never {
  return refuse(field, `${field} is not supported${why && `: ${why}`}`, 'unsupported_parameter');
}

export function objectBodyOf(input: unknown): Record<string, unknown> {
  const body = asJson(input);
  if (isRecord(body)) return body;
  throw new FieldError('The body must be a JSON object', undefined, 'invalid_json');
}

/** A null is as good as absent. */
export function readFields<Fields>(
  body: Record<string, unknown>,
  rules: Rules<Fields>,
  idle: Idle = {},
): Partial<Fields> {
  const fields: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(body)) {
    if (value === null || IDLE_EVERYWHERE.includes(name)) continue;
    if (Object.hasOwn(rules, name)) {
      const complaint = complaintAbout(name, rules[name as keyof Fields], value);
      fields[name] = complaint ? refuse(name, complaint) : value;
    } else if (!Object.hasOwn(idle, name) || !idle[name]?.(value)) {
      unsupported(name.slice(0, 100), `this route takes ${Object.keys(rules).join(', ')}`);
    }
  }
  return fields as Partial<Fields>;
}

/**
 * One text or a list. Ids are refused, since nothing shows whose they are.
 *
 * @param remedy For a client that sent token ids.
 */
export function textsOf(value: unknown, field: string, remedy = ''): string[] {
  const items: unknown[] = Array.isArray(value) ? value : [value ?? lacks(field)];
  if (Array.isArray(value) && typeof [items[0]].flat()[0] === 'number') {
    const why = "Ids of another tokenizer than the model's would give a wrong answer";
    refuse(field, `${field} holds token ids, and must be text. ${why}${remedy}`);
  }
  if (items.length === 0 || !items.every(anyText.accepts))
    return refuse(field, `${field} must be a text, or a list of texts`);
  const blank = items.findIndex((text) => !/\S/.test(text));
  if (blank >= 0) refuse(field, `${field}${Array.isArray(value) ? `[${blank}]` : ''} is empty`);
  return items;
}
