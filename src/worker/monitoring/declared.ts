// The worker's own metrics are recorded only if the frontend's metrics.yaml declares them.

import { Dimension, type MetricType } from '../../sdk/metrics/metric.js';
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
    const names = store.definitions.get(name, type)?.dimensionNames;
    if (names?.length !== labelCount + usual.length) return undefined;
    const dimensionsOf = (labels: readonly number[]): Dimension[] =>
      [...labels, ...usual].map((value, at) => new Dimension(names[at] as string, value));
    const plain = dimensionsOf([]);
    // With no request ids, since the frontend's time for a line grows with its length.
    return (value, labels, into = store) =>
      into.getMetric(name, type).update(value, '', labels ? dimensionsOf(labels) : plain);
  };
}

/** The frontend's histograms have fixed buckets from 0.005 to 10, which suit only seconds. */
export function toSeconds(milliseconds: number): number {
  return Math.round(milliseconds * 1000) / 1e6;
}
