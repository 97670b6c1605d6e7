export const MetricTypes = { COUNTER: 'counter', GAUGE: 'gauge', HISTOGRAM: 'histogram' } as const;
export type MetricType = (typeof MetricTypes)[keyof typeof MetricTypes];

export class Dimension {
  constructor(
    readonly name: string,
    readonly value: string | number,
  ) {}

  toString(): string {
    return `${this.name}:${this.value}`;
  }

  toDict(): { Name: string; Value: string | number } {
    return { Name: this.name, Value: this.value };
  }
}

const UNIT_NAMES = new Map([
  ['ms', 'Milliseconds'],
  ['s', 'Seconds'],
  ['percent', 'Percent'],
  ['count', 'Count'],
  ['B', 'Bytes'],
  ['kB', 'Kilobytes'],
  ['MB', 'Megabytes'],
  ['GB', 'Gigabytes'],
  ['', 'unit'],
]);

export function unitName(unit: string): string {
  return UNIT_NAMES.get(unit) ?? unit;
}

/** One metric of one batch. */
export class Metric {
  readonly unit: string;
  /** Each becomes a line. There are several only for a histogram, or for text. */
  readonly values: (number | string)[];

  constructor(
    readonly name: string,
    value: number | string,
    unit: string,
    readonly dimensions: readonly Dimension[],
    readonly requestId: string | null,
    readonly metricType: MetricType,
  ) {
    this.unit = unitName(unit);
    this.values = [value];
  }

  get value(): number | string {
    return this.values.at(-1) ?? 0;
  }

  /** A counter adds up, a gauge keeps the last value, and a histogram keeps them all. */
  update(value: number | string): void {
    const last = this.value;
    if (this.metricType === 'histogram' || typeof last === 'string' || typeof value === 'string') {
      this.values.push(value);
    } else {
      this.values[this.values.length - 1] =
        this.metricType === 'counter' ? Number(last) + Number(value) : value;
    }
  }
}
