import type { Failure, Timing } from './endpoint.js';
import { latencyOf, type Latency } from './latency.js';

/** The failures of one kind, with the first one's message. */
type ErrorCount = Failure & { count: number };

export interface Tally {
  timings: Timing[];
  errors: Map<string, ErrorCount>;
  seconds: number;
}

/** What `--json` prints, so fields may be added but never changed. */
export interface Report {
  url: string;
  concurrency: number;
  warmup: number;
  requests: number;
  succeeded: number;
  failed: number;
  errors: ErrorCount[];
  seconds: number;
  requestsPerSecond: number;
  latencyMs: Latency | null;
  firstChunkMs: Latency | null;
}

export type Line = [label: string, text: string];

/** Speeds are of successes alone: a server that refuses quickly is not a fast one. */
export function reportOf(
  { timings, errors, seconds }: Tally,
  { url, concurrency, warmup }: { url: URL; concurrency: number; warmup: number },
): Report {
  const counts = [...errors.values()].sort((a, b) => b.count - a.count);
  const failed = counts.reduce((sum, { count }) => sum + count, 0);
  return {
    // Without a password or a query, which may hold a key: reports get passed around.
    url: url.origin + url.pathname,
    concurrency,
    warmup,
    requests: timings.length + failed,
    succeeded: timings.length,
    failed,
    errors: counts,
    seconds: Number(seconds.toFixed(6)),
    requestsPerSecond: Number((timings.length / seconds).toPrecision(6)),
    latencyMs: latencyOf(timings.map(({ ms }) => ms)),
    firstChunkMs: latencyOf(timings.flatMap(({ firstChunkMs }) => firstChunkMs ?? [])),
  };
}

/** The report for people, after any lines of the command's own. */
export function reportText(report: Report, first: Line[] = []): string {
  const { requests, concurrency, warmup, seconds, requestsPerSecond, failed, errors } = report;
  const times = (label: string, latency: Latency | null): Line[] =>
    latency
      ? [
          [
            label,
            (['mean', 'p50', 'p95', 'p99', 'max'] as const)
              .map((key) => `${key} ${latency[key].toFixed(2)}`)
              .join('   '),
          ],
        ]
      : [];
  const lines: Line[] = [
    ...first,
    [
      'Requests',
      `${requests} in ${seconds.toFixed(2)} s, up to ${concurrency} at a time${warmup ? `, after ${warmup} to warm up` : ''}`,
    ],
    ['Throughput', `${requestsPerSecond.toFixed(2)} requests/s`],
    ['Errors', failed ? `${failed} (${((100 * failed) / requests).toFixed(1)}%)` : '0'],
    ...errors.map(({ kind, count, message }): Line => ['', `${count} x ${kind}: ${message}`]),
    ...times('Latency, ms', report.latencyMs),
    ...times('First chunk, ms', report.firstChunkMs),
  ];
  return lines.map(([label, text]) => label.padEnd(17) + text).join('\n');
}
