// The worker's own metrics are recorded only if the frontend's metrics.yaml declares them.

import type { MetricType } from '../../sdk/metrics/metric.js';
import type { MetricsStore } from '../../sdk/metrics/store.js';

/** @param into A batch's store, so that the line is written with that batch's others. */
export type Recorder = (value: number, labels?: readonly number[], into?: MetricsStore) => void;

/** @param labelCount How many dimensions it has before `ModelName` and `Level`. */
export type Declared = (
  name: string,
  type: MetricType,
  labelCount?: number,
) => Recorder | undefined;

export function declaredMetrics(store: MetricsStore): Declared {
  const usual = [store.modelName, 'Model'];
  return (name, type, labelCount = 0) => {
    if (store.definitions.get(name, type)?.dimensionNames.length !== labelCount + usual.length)
      return undefined;
    // With no request ids, since the frontend's time for a line grows with its length.
    return (value, labels = [], into = store) =>
      into.getMetric(name, type).addOrUpdate(value, [...labels, ...usual]);
  };
}

/** The frontend's histograms have fixed buckets from 0.005 to 10, which suit only seconds. */
export function toSeconds(milliseconds: number): number {
  return Math.round(milliseconds * 1000) / 1e6;
}
