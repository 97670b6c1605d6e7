import { inspect } from 'node:util';
import type { MetricDefinitions } from './definitions.js';
import { formatMetric, lineName, METRIC_PREFIX } from './line.js';
import type { Metric } from './metric.js';
import { writeStdout } from './stdout.js';
import type { MetricsStore } from './store.js';

/** Bounds memory and the log when names are made from request data. */
const MAX_WARNINGS = 1000;
const warned = new WeakMap<MetricDefinitions, Set<string>>();

/**
 * Writes one line per metric to stdout, where the frontend reads them, and empties the store. The
 * worker calls this after each batch. Text values go to the log instead.
 */
export function emitMetrics(
  metrics: MetricsStore | readonly Metric[] | null | undefined,
  write: (lines: string) => void = writeStdout,
): void {
  const lines = metrics && 'take' in metrics ? takeLines(metrics) : linesOf(metrics ?? []);
  if (lines) write(lines);
}

export function takeLines(store: MetricsStore): string {
  return linesOf(store.take(), store.definitions);
}

function linesOf(metrics: readonly Metric[], definitions?: MetricDefinitions): string {
  let lines = '';
  for (const metric of metrics) {
    for (const value of metric.values) {
      if (typeof value === 'string') {
        console.warn(`Metric ${metric.name} (${metric.dimensions.join(', ')}): ${value}`);
      } else if (!Number.isFinite(value) && typeof value !== 'bigint') {
        warnOnce(
          definitions,
          metric,
          'value',
          `the frontend cannot read the value ${inspect(value)}`,
        );
      } else if (value < 0 && metric.metricType === 'counter') {
        warnOnce(definitions, metric, 'sign', `a counter cannot go down, and it got ${value}`);
      } else {
        const objection = definitions?.objection(lineName(metric.name), metric.dimensions.length);
        if (objection) warnOnce(definitions, metric, 'config', objection);
        lines += `${METRIC_PREFIX}${formatMetric(metric, value)}\n`;
      }
    }
  }
  return lines;
}

function warnOnce(
  model: MetricDefinitions | undefined,
  metric: Metric,
  kind: string,
  why: string,
): void {
  if (model) {
    const seen = warned.get(model) ?? new Set();
    const key = `${kind}:${metric.name}`;
    if (seen.has(key) || seen.size >= MAX_WARNINGS) return;
    warned.set(model, seen.add(key));
  }
  console.warn(`Metric ${metric.name} may be lost: ${why}`);
}
