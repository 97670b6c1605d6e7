// The stdout line that the frontend turns into a metric:
//
//   [METRICS]<name>.<unit>:<value>|#<dim>:<value>,...|#type:<TYPE>|#hostname:<host>,<seconds>[,<ids>]

import { hostname } from 'node:os';
import { Dimension, Metric, MetricTypes } from './metric.js';

export const METRIC_PREFIX = '[METRICS]';

const NOT_IN_NAME = /\W/g;
/** The line's own separators, and all that Java takes for the end of a line. */
const NOT_IN_DIMENSION = /[|,:\p{Cc}\u2028\u2029]/gu;
const NOT_IN_IDS = /[|\p{Cc}\u2028\u2029]/gu;
const LINE =
  /^\[METRICS](\w+)\.(\w+):([\d.e-]+)\|#([^|]*)\|#type:(\w+)\|#hostname:[^,]+,\d+(?:,(.*))?$/;

let host: string | undefined;

/** The name as the frontend will know it. */
export function lineName(name: string): string {
  return clean(name, NOT_IN_NAME);
}

/** Writes, without its prefix, a line that the frontend keeps whatever text the metric holds. */
export function formatMetric(metric: Metric, value: number): string {
  const dimensions = metric.dimensions.map(
    (dimension) =>
      `${clean(dimension.name, NOT_IN_DIMENSION)}:${clean(dimension.value, NOT_IN_DIMENSION)}`,
  );
  host ??= hostname();
  return (
    `${lineName(metric.name)}.${lineName(metric.unit)}:${String(value).replace('+', '')}` +
    `|#${dimensions.join(',')}|#type:${metric.metricType.toUpperCase()}` +
    `|#hostname:${host},${Math.floor(Date.now() / 1000)}` +
    (metric.requestId ? `,${clean(metric.requestId, NOT_IN_IDS)}` : '')
  );
}

function clean(text: string | number, forbidden: RegExp): string {
  return String(text).replace(forbidden, '_') || '_';
}

/** Reads a worker's stdout line. Undefined if it is not a metric. */
export function parseMetricLine(line: string): Metric | undefined {
  const [, name, unit = '', value, pairs = '', typeName, ids] = LINE.exec(line) ?? [];
  const type = Object.values(MetricTypes).find((known) => known === typeName?.toLowerCase());
  if (name === undefined || type === undefined) return undefined;
  const dimensions = pairs.split(',').flatMap((pair) => {
    const [dimension, text] = pair.split(':');
    return dimension && text ? [new Dimension(dimension, text)] : [];
  });
  return new Metric(name, Number(value), unit, dimensions, ids ?? null, type);
}
