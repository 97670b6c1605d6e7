import { isRecord } from '../../../formats/values/record.js';

/** A mapping in a spec. Each getter checks its value, and an error says where that stands. */
export class Section {
  private readonly values: Record<string, unknown>;
  private readonly asked = new Set<string>();

  constructor(
    value: unknown,
    readonly where: string,
  ) {
    if (!isRecord(value)) throw new Error(`${where} must hold "key: value" lines`);
    this.values = value;
  }

  get keys(): string[] {
    return Object.keys(this.values);
  }

  raw(key: string): unknown {
    this.asked.add(key);
    return Object.hasOwn(this.values, key) ? (this.values[key] ?? undefined) : undefined;
  }

  /** @param read Gives undefined for a value that is not as `expected`. */
  optional<Value>(
    key: string,
    expected: string,
    read: (value: unknown) => Value | undefined,
  ): Value | undefined {
    const given = this.raw(key);
    const value = given === undefined ? undefined : read(given);
    if (given === undefined || value !== undefined) return value;
    throw new Error(`${this.where}: ${key} must be ${expected}, not ${JSON.stringify(given)}`);
  }

  missing(key: string): never {
    throw new Error(`${this.where}: ${key} is missing`);
  }

  text(key: string): string | undefined {
    return this.optional(key, 'text', (value) => (typeof value === 'string' ? value : undefined));
  }

  whole(key: string, least: number): number | undefined {
    return this.optional(key, `a whole number of at least ${least}`, (value) =>
      wholeOf(value, least),
    );
  }

  flag(key: string): boolean | undefined {
    return this.optional(
      key,
      'true or false',
      (value) =>
        /^(true|yes|on)$/i.test(String(value)) ||
        (/^(false|no|off)$/i.test(String(value)) ? false : undefined),
    );
  }

  choice<const Choice extends string>(key: string, choices: readonly Choice[]): Choice | undefined {
    return this.optional(key, `one of ${choices.join(', ')}`, (value) =>
      choices.find((choice) => choice === String(value).toLowerCase()),
    );
  }

  section(key: string): Section {
    return new Section(this.raw(key) ?? {}, `${this.where}: ${key}`);
  }

  /** A key that nothing asked for is a slip, and ignoring it would give a config that looks right. */
  refuseOthers(): void {
    const other = this.keys.find((key) => !this.asked.has(key));
    if (other !== undefined)
      throw new Error(
        `${this.where}: ${other} is not a key here. The keys are ${[...this.asked].join(', ')}.`,
      );
  }
}

export function wholeOf(value: unknown, least: number): number | undefined {
  const number = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : -1;
  return number >= least && number < 2 ** 31 ? number : undefined;
}
