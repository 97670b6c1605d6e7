// Finds an expression that gives every recorded answer. It follows the answers' own structure, and
// tries a small grammar at each place in it.

import { isTensor, isTypedArray, toFloat32, unstack } from '../../../formats/tensor/tensor.js';
import { isRecord } from '../../../formats/values/record.js';
import { isFields, isNumeric, type Fields, type Value } from '../../compare/answers/value.js';
import { literalOf, objectOf, templateOf, valueOf, type Scope } from './code.js';

export interface Example {
  scope: Scope;
  want: Value;
}

export interface Grammar {
  leaves: string[];
  /** The class that is spoken of here, and how many there are. */
  index?: { name: string; count: number };
  /** @param isFixed False if some answers have fewer items than `length`. */
  lists?: (length: number, isFixed: boolean) => List[];
}

export interface List {
  /** Gives the value of `name` for each item. */
  items: string;
  name: string;
  grammar: Grammar;
  mapping(item: string): string;
}

const MOST_DIGITS = 6;
/** A longer list is a vector, and is not explained place by place. */
const MOST_PLACES = 16;
/** How many of an answer's classes may have a label that another has too. */
const MOST_SHARED = 3;

export class Solver {
  /** What was learnt of each class, by the name that the code has for it. */
  readonly tables = new Map<string, Value[]>();

  async solve(examples: Example[], grammar: Grammar): Promise<string | undefined> {
    const wants = examples.map(({ want }) => want);
    const [first] = wants;
    if (first === undefined) return undefined;
    const isConstant = wants.every((want) => literalOf(want) === literalOf(first));
    for (const leaf of grammar.leaves) {
      const code = await fromLeaf(leaf, examples);
      if (code) return code;
    }
    if (isConstant) return literalOf(first);
    if (wants.every((want) => Array.isArray(want))) return this.list(examples, wants, grammar);
    if (wants.every(isFields)) return this.fields(examples, wants, grammar);
    return this.table(examples, grammar);
  }

  private async list(
    examples: Example[],
    wants: Value[][],
    grammar: Grammar,
  ): Promise<string | undefined> {
    const length = Math.max(...wants.map((want) => want.length));
    const isFixed = wants.every((want) => want.length === length);
    for (const list of length > 1 ? (grammar.lists?.(length, isFixed) ?? []) : []) {
      const item = await this.solve(await itemsOf(list, examples, wants), list.grammar);
      if (item) return list.mapping(item);
    }
    if (length > MOST_PLACES || !isFixed) return undefined;
    const parts = await this.each(
      examples,
      [...Array(length).keys()],
      (want, at) => (want as Value[])[at],
      grammar,
    );
    return parts && `[${parts.join(', ')}]`;
  }

  private async fields(
    examples: Example[],
    wants: Fields[],
    grammar: Grammar,
  ): Promise<string | undefined> {
    const keys = [...(wants[0]?.keys() ?? [])];
    const size = Math.max(...wants.map((want) => want.size));
    const isRecordLike = wants.every((want) => [...want.keys()].join('\0') === keys.join('\0'));
    for (const list of grammar.lists?.(
      size,
      wants.every((want) => want.size === size),
    ) ?? []) {
      const partsOf = (part: 'keys' | 'values'): Promise<Example[]> =>
        itemsOf(
          list,
          examples,
          wants.map((want) => [...want[part]()]),
        );
      const key =
        size > 1 || !isRecordLike
          ? await this.solve(await partsOf('keys'), list.grammar)
          : undefined;
      const value = key && (await this.solve(await partsOf('values'), list.grammar));
      const pair = `[${key}, ${value}]`;
      if (value)
        return `new Map(${list.mapping(pair.includes('await ') ? `${pair} as const` : pair)})`;
    }
    if (!isRecordLike) return undefined;
    const parts = await this.each(
      examples,
      keys,
      (want, key) => (want as Fields).get(key),
      grammar,
    );
    return parts && objectOf(keys.map((key, at) => [key, parts[at] as string]));
  }

  private async each<Key>(
    examples: Example[],
    keys: Key[],
    partOf: (want: Value, key: Key) => Value | undefined,
    grammar: Grammar,
  ): Promise<string[] | undefined> {
    const parts: string[] = [];
    for (const key of keys) {
      const own = examples.map(({ scope, want }) => ({ scope, want: partOf(want, key) as Value }));
      const part = await this.solve(own, grammar);
      if (!part) return undefined;
      parts.push(part);
    }
    return parts;
  }

  /** Whatever depends on nothing but the class, such as labels that stand in the Python source. */
  private table(examples: Example[], { index }: Grammar): string | undefined {
    if (!index) return undefined;
    const table = new Map<number, Value>();
    for (const { scope, want } of examples) {
      const at = scope[index.name] as number;
      if (typeof want === 'number' || (table.has(at) && table.get(at) !== want)) return undefined;
      table.set(at, want);
    }
    if (table.size < index.count) return undefined;
    const values = Array.from({ length: index.count }, (_, at) => table.get(at) as Value);
    const [known] = [...this.tables].find(([, own]) => literalOf(own) === literalOf(values)) ?? [];
    const name = known ?? (this.tables.size > 0 ? `LABELS_${this.tables.size + 1}` : 'LABELS');
    this.tables.set(name, values);
    return `${name}[${index.name}]`;
  }
}

/** An answer with fewer items, as where two classes have one label, is left to the last check. */
async function itemsOf(list: List, examples: Example[], wants: Value[][]): Promise<Example[]> {
  const items: Example[] = [];
  for (const [at, { scope }] of examples.entries()) {
    const [own, want = []] = [await valueOf(list.items, scope), wants[at]];
    if (!Array.isArray(own) || own.length < want.length || own.length > want.length + MOST_SHARED)
      return [];
    if (own.length !== want.length) continue;
    for (const [place, item] of own.entries())
      items.push({ scope: { ...scope, [list.name]: item as unknown }, want: want[place] as Value });
  }
  return items;
}

/** The leaf as it is, rounded, as a percentage, or within a fixed text. */
async function fromLeaf(leaf: string, examples: Example[]): Promise<string | undefined> {
  const [{ scope, want: first }] = examples as [Example];
  const value = await valueOf(leaf, scope);
  const holds = async (test: (own: unknown, want: Value) => boolean): Promise<boolean> => {
    for (const example of examples)
      if (!test(await valueOf(leaf, example.scope), example.want)) return false;
    return true;
  };
  const operand = /^[\w.]+(\(.*\)|\[.*\])*$/.test(leaf) ? leaf : `(${leaf})`;

  const written = typeof first === 'string' ? /^-?\d+\.(\d+)(%?)$/.exec(first) : null;
  if (typeof value === 'number' && (isNumeric(first) || written)) {
    const [, decimals = '', percent = ''] = written ?? [];
    const numberIn = (want: Value): number =>
      typeof want === 'string' ? parseFloat(want) : Number(want);
    const digits =
      typeof first === 'string'
        ? decimals.length
        : digitsOf(examples.map(({ want }) => Number(want)));
    for (const [factor, scaled] of [
      [1, leaf],
      [100, `100 * ${operand}`],
    ] as const) {
      const isWithin = (slack: number): Promise<boolean> =>
        holds((own, want) => isNear(factor * Number(own), numberIn(want), slack + 2e-6 * factor));
      if (typeof first !== 'string' && !digits && (await isWithin(0))) return scaled;
      if (digits === undefined || !(await isWithin(0.5 / 10 ** digits))) continue;
      const fixed = `${factor === 1 ? operand : `(${scaled})`}.toFixed(${digits})`;
      return typeof first === 'string' ? templateOf(['', percent], [fixed]) : `Number(${fixed})`;
    }
  }
  if (isSame(value, first) && (await holds(isSame))) return leaf;
  if (typeof value !== 'string' || typeof first !== 'string' || value === '') return undefined;
  for (let at = first.indexOf(value); at >= 0; at = first.indexOf(value, at + 1)) {
    const [before, after] = [first.slice(0, at), first.slice(at + value.length)];
    if (await holds((own, want) => want === `${before}${String(own)}${after}`))
      return templateOf([before, after], [leaf]);
  }
  return undefined;
}

/** The fewest decimals that all of them have, even if they were rounded in float32. */
function digitsOf(numbers: number[]): number | undefined {
  return [...Array(MOST_DIGITS + 1).keys()].find((digits) =>
    numbers.every((one) => Math.fround(one) === Math.fround(Number(one.toFixed(digits)))),
  );
}

function isNear(value: number, want: number, slack: number): boolean {
  return Object.is(value, want) || Math.abs(value - want) <= slack + 2e-6 * Math.abs(want);
}

export function isSame(value: unknown, want: Value, slack = 2e-6): boolean {
  if (isNumeric(want))
    return (
      isNumeric(value) &&
      (typeof want === 'bigint'
        ? Number(value) === Number(want)
        : isNear(Number(value), want, slack))
    );
  if (Array.isArray(want)) {
    const own = isTensor(value)
      ? value.dims.length > 1
        ? unstack(value)
        : toFloat32(value)
      : value;
    const isList = Array.isArray(own) || isTypedArray(own);
    return (
      isList && own.length === want.length && want.every((item, at) => isSame(own[at], item, slack))
    );
  }
  if (!isFields(want)) return value === want;
  if (!isRecord(value) && !(value instanceof Map)) return false;
  const own =
    value instanceof Map ? (value as Map<string, unknown>) : new Map(Object.entries(value));
  return (
    own.size === want.size && [...want].every(([key, item]) => isSame(own.get(key), item, slack))
  );
}
