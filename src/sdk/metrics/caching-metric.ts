import type { MetricDefinition } from './definitions.js';
import { Dimension, unitName, type MetricType } from './metric.js';

type Recorder = (value: number, dimensions: readonly Dimension[], requestId: string) => void;

/** A named metric from `getMetric` or `addMetricToCache`. It may be kept and used in any batch. */
export class CachingMetric {
  readonly metricName: string;
  readonly unit: string;
  readonly dimensionNames: readonly string[];
  readonly metricType: MetricType;
  readonly #record: Recorder;

  /** @internal */
  constructor(definition: MetricDefinition, record: Recorder) {
    this.metricName = definition.name;
    this.unit = unitName(definition.unit);
    this.dimensionNames = definition.dimensionNames;
    this.metricType = definition.type;
    this.#record = record;
  }

  /** `dimensionValues` follow `dimensionNames`; no default dimension is added. */
  addOrUpdate(
    value: number,
    dimensionValues: readonly (string | number)[] = [],
    requestId = '',
  ): void {
    if (dimensionValues.length !== this.dimensionNames.length) {
      // As in Python, a faulty metric does not fail the request.
      console.error(
        `Metric ${this.metricName} was not recorded: it needs a value for each of [${this.dimensionNames.join(', ')}], and got ${dimensionValues.length}`,
      );
      return;
    }
    const dimensions = this.dimensionNames.map(
      (name, index) => new Dimension(name, dimensionValues[index] ?? ''),
    );
    this.#record(value, dimensions, requestId);
  }

  update(value: number, requestId = '', dimensions: readonly Dimension[] = []): void {
    this.#record(value, dimensions, requestId);
  }
}
