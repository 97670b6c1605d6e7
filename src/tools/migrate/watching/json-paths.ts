import { isRecord } from '../../../formats/values/record.js';
import type { Path } from './observation.js';

/** The first strings of a JSON value, with their paths. */
export function stringsIn(value: unknown, path: Path = []): [Path, string][] {
  if (typeof value === 'string') return [[path, value]];
  const entries = Array.isArray(value)
    ? [...value.slice(0, 2).entries()]
    : Object.entries(isRecord(value) ? value : {});
  return entries.flatMap(([key, item]) => stringsIn(item, [...path, key])).slice(0, 4);
}

/** A copy with another value at the path. `undefined` leaves the field out of its JSON. */
export function withValue(json: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  if (Array.isArray(json) && typeof key === 'number')
    return json.with(key, withValue(json[key], rest, value));
  const fields = isRecord(json) ? json : {};
  return { ...fields, [key]: withValue(fields[key], rest, value) };
}
