export interface Latency {
  min: number;
  mean: number;
  p50: number;
  p95: number;
  p99: number;
  max: number;
}

/**
 * Percentiles are by nearest rank over every sample, so each is a time that some request took.
 * Null without samples.
 */
export function latencyOf(milliseconds: readonly number[]): Latency | null {
  const sorted = Float64Array.from(milliseconds).sort();
  const { length } = sorted;
  if (length === 0) return null;
  const toMicroseconds = (ms: number): number => Math.round(ms * 1000) / 1000;
  const percentile = (percent: number): number =>
    toMicroseconds(sorted[Math.max(Math.ceil((percent * length) / 100), 1) - 1] ?? NaN);
  return {
    min: percentile(0),
    mean: toMicroseconds(sorted.reduce((sum, ms) => sum + ms) / length),
    p50: percentile(50),
    p95: percentile(95),
    p99: percentile(99),
    max: percentile(100),
  };
}
