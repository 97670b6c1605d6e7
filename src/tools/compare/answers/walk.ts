// Two values, side by side. Numbers agree within the tolerance, and anything else must be equal,
// except where a rule knows the shape at hand.

import type { Comparison } from '../../../../handlers/task.js';
import type { Decoded } from './decode.js';
import {
  isFields,
  isNumeric,
  pathTo,
  shown,
  type Fields,
  type Numeric,
  type Value,
} from './value.js';

export interface Criteria {
  /** Absent when no task is known. Then each rule takes only a shape that is plainly its own. */
  comparison?: Comparison;
  tolerance: number;
  minCosine: number;
  /** The least score of a detection that a side reports, where that is known. */
  threshold?: number;
}

/** Values are given as short texts, since JSON can hold neither NaN nor a big integer. */
export interface Difference {
  path: string;
  old: string;
  new: string;
  reason: string;
}

/** What is measured: two numbers' difference, 1 - cosine, and how far a box's side has moved. */
export type Measure = 'number' | 'cosine' | 'box';

export interface Gap {
  size: number;
  path: string;
}

/** Returns false to leave values that are not of its shape to the walk. */
export type Rule = (old: Value, next: Value, path: string, walk: Walk) => boolean;

const CONTEXT = 30;

export class Walk {
  /** The first. */
  difference: Difference | undefined;
  /** The first place that passed only as a near tie. */
  tie: Difference | undefined;
  readonly worst: Partial<Record<Measure, Gap>> = {};
  readonly used = new Set<Comparison>();

  constructor(
    readonly criteria: Criteria,
    private readonly rules: readonly (readonly [Comparison, Rule])[] = [],
    readonly format: Decoded['format'] = 'JSON',
  ) {}

  /** It goes on after a difference, to find the worst. */
  compare(old: Value | undefined, next: Value | undefined, path: string): void {
    if (isNumeric(old) && isNumeric(next)) return this.numbers(old, next, path);
    if (old === undefined || next === undefined)
      return this.differ(path, old, next, 'only one side has it');
    for (const [name, rule] of this.rules)
      if (rule(old, next, path, this)) return void this.used.add(name);
    this.plainly(old, next, path);
  }

  /** As `compare`, but no rule is asked about these two themselves. */
  plainly(old: Value, next: Value, path: string): void {
    if (Array.isArray(old) && Array.isArray(next)) this.lists(old, next, path);
    else if (isFields(old) && isFields(next)) this.fields(old, next, path);
    else if (typeof old === 'string' && typeof next === 'string') this.texts(old, next, path);
    else if (old instanceof Uint8Array && next instanceof Uint8Array) this.bytes(old, next, path);
    else if (old !== next) this.differ(path, old, next, 'they are not equal');
  }

  /** Tries a pair, and records nothing. */
  agrees(old: Value, next: Value): boolean {
    const trial = new Walk(this.criteria);
    trial.compare(old, next, '');
    return !trial.difference;
  }

  differ(path: string, old: Value | undefined, next: Value | undefined, reason: string): void {
    this.difference ??= { path, old: shown(old), new: shown(next), reason };
  }

  excuse(path: string, old: Value | undefined, next: Value | undefined, reason: string): void {
    this.tie ??= { path, old: shown(old), new: shown(next), reason };
  }

  measure(measure: Measure, size: number, path: string): void {
    if (Number.isFinite(size) && size > (this.worst[measure]?.size ?? -1))
      this.worst[measure] = { size, path };
  }

  /** Allows for the rounding of the subtraction, by which 0.4 - 0.3 is over 0.1. */
  isNear(old: number, next: number): boolean {
    return Math.abs(old - next) <= this.criteria.tolerance * (1 + 1e-9);
  }

  private numbers(old: Numeric, next: Numeric, path: string): void {
    // JavaScript writes a whole float as an integer, so an integer beside a fraction is a float.
    const areIntegers =
      (typeof old === 'bigint' || typeof next === 'bigint') && isWhole(old) && isWhole(next);
    if (areIntegers) {
      const gap = BigInt(old) - BigInt(next);
      this.measure('number', Math.abs(Number(gap)), path);
      if (gap !== 0n) this.differ(path, old, next, 'integers must be equal');
      return;
    }
    const [a, b] = [Number(old), Number(next)];
    const gap = Math.abs(a - b);
    this.measure('number', gap, path);
    if (Object.is(a, b) || this.isNear(a, b)) return;
    const reason = Number.isFinite(gap) ? `they differ by ${rounded(gap)}` : 'they are not equal';
    this.differ(path, old, next, reason);
  }

  private lists(old: Value[], next: Value[], path: string): void {
    const shared = Math.min(old.length, next.length);
    for (let at = 0; at < shared; at++) this.compare(old[at], next[at], pathTo(path, at));
    if (old.length === next.length) return;
    const reason = `the lists have ${old.length} and ${next.length} items`;
    this.differ(pathTo(path, shared), old[shared], next[shared], reason);
  }

  private fields(old: Fields, next: Fields, path: string): void {
    for (const key of new Set([...old.keys(), ...next.keys()]))
      this.compare(old.get(key), next.get(key), pathTo(path, key));
  }

  private texts(old: string, next: string, path: string): void {
    if (old === next) return;
    const at = firstUnequal(old, next);
    const near = (text: string): string => (at > CONTEXT ? `...${text.slice(at - CONTEXT)}` : text);
    this.differ(path, near(old), near(next), `the texts part at character ${at + 1}`);
  }

  private bytes(old: Uint8Array, next: Uint8Array, path: string): void {
    if (Buffer.compare(old, next) === 0) return;
    const at = firstUnequal(old, next);
    const near = (bytes: Uint8Array): string =>
      `${bytes.length} bytes, with ${Buffer.from(bytes.subarray(at, at + 8)).toString('hex') || 'their end'} there`;
    const reason = `the bytes part at offset ${at}`;
    this.difference ??= { path, old: near(old), new: near(next), reason };
  }
}

export const rounded = (size: number): number => Number(size.toPrecision(3));

const isWhole = (value: Numeric): boolean => typeof value === 'bigint' || Number.isInteger(value);

function firstUnequal(old: ArrayLike<unknown>, next: ArrayLike<unknown>): number {
  let at = 0;
  while (at < old.length && old[at] === next[at]) at++;
  return at;
}
