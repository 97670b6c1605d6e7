import { isRecord } from '../../../formats/values/record.js';
import type { Cost } from '../../../sdk/handler/cost.js';
import { FieldError } from '../../../sdk/handler/errors.js';

/** The template gets a message's other fields too, such as `name`. */
export interface Message {
  role: string;
  content: string;
}

/** A template would pass over these, or write them in a way that no answer can be read from. */
const UNSUPPORTED = ['tool_calls', 'function_call', 'audio'];

/** @throws PredictionException with 400 */
export function readMessages(given: unknown, cost: Cost): Message[] {
  if (!Array.isArray(given) || given.length === 0)
    return refuse('messages', 'must be a list of one message or more');
  cost.check('inputs', given.length, 'Send fewer messages');
  return given.map((message: unknown, index) => {
    const field = `messages[${index}]`;
    if (!isRecord(message) || typeof message.role !== 'string')
      return refuse(field, 'must be an object with a role and a content');
    const stated = Object.entries(message).filter(([, value]) => value !== null && !isNone(value));
    for (const [name] of stated)
      if (UNSUPPORTED.includes(name)) refuse(`${field}.${name}`, 'is not supported');
    const content = contentOf(message.content, `${field}.content`);
    cost.check('textLength', content.length, 'Send a shorter text');
    return { ...Object.fromEntries(stated), role: message.role, content };
  });
}

const isNone = (value: unknown): boolean => Array.isArray(value) && value.length === 0;

/** Parts are joined with nothing between them. */
function contentOf(content: unknown, field: string): string {
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) return refuse(field, 'must be a text, or a list of text parts');
  const textOf = (part: unknown, index: number): string => {
    const { type, text } = isRecord(part) ? part : ({} as Record<string, unknown>);
    if (type === 'text' && typeof text === 'string') return text;
    const other = typeof type === 'string' && type !== 'text' ? `, not ${type.slice(0, 40)}` : '';
    return refuse(
      `${field}[${index}]`,
      `must be a text part, as {"type": "text", "text": "..."}${other}`,
    );
  };
  return content.map(textOf).join('');
}

function refuse(field: string, complaint: string): never {
  throw new FieldError(`Invalid input: ${field} ${complaint}`, field, 'invalid_value');
}
