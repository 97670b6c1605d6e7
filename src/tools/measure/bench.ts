import { readFileSync } from 'node:fs';
import type { Payload } from './endpoint.js';
import { reportText } from './report.js';
import { measure, type RunOptions } from './run.js';

export interface BenchOptions extends Omit<RunOptions, 'warmup'> {
  requests: number;
  warmup?: number;
  contentType?: string;
  json?: boolean;
}

const LEAST_WARMUP = 10;

/** Posts the files in turn, and prints a report. Returns whether every request succeeded. */
export function bench(url: URL, files: string[], options: BenchOptions): Promise<boolean> {
  const payloads = files.map((file) => payloadOf(file, options.contentType));
  // By default every connection is open before the clock starts.
  const { requests, warmup = Math.max(LEAST_WARMUP, options.concurrency) } = options;
  if (requests < files.length)
    console.error(`warning: --requests ${requests} leaves out some of the ${files.length} files`);
  return measure(
    url,
    {
      requests,
      payloadAt: (index) => payloads[index % payloads.length] as Payload,
      conclude: (report) =>
        console.log(options.json ? JSON.stringify(report, null, 2) : reportText(report)),
    },
    { ...options, warmup },
  );
}

/** The same request that `predict` makes of a file. */
function payloadOf(
  path: string,
  contentType = path.endsWith('.json') ? 'application/json' : '',
): Payload {
  try {
    return { body: readFileSync(path), contentType };
  } catch (cause) {
    throw new Error(`Cannot read the request body ${path}: ${(cause as Error).message}`, { cause });
  }
}
