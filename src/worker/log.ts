// The frontend copies the worker's stdout to the model log, but obeys any line that looks like a
// metric or a process id. So everything printed in this process becomes a JSON record on one line.

import { format } from 'node:util';
import { escapeForJson } from '../formats/values/json-write.js';
import { writeStdout } from '../sdk/metrics/stdout.js';

/** Java ends a line at these too, and JSON leaves them raw. */
const JAVA_LINE_ENDS = /[\u0085\u2028\u2029]/g;

export interface LogFields {
  model: string | undefined;
  requestIds: readonly string[] | undefined;
}

type Level = 'debug' | 'info' | 'warn' | 'error';

/** Takes over `console`, `process.stdout` and `process.stderr`. */
export function captureOutput(fields: () => LogFields): void {
  // The frontend adds the time, and names the worker.
  const log = (level: Level, msg: string): void => {
    const line = JSON.stringify({ level, ...fields(), msg });
    writeStdout(`${line.replace(JAVA_LINE_ENDS, escapeForJson)}\n`);
  };

  const levels = {
    debug: 'debug',
    log: 'info',
    info: 'info',
    warn: 'warn',
    error: 'error',
  } as const;
  for (const [method, level] of Object.entries(levels)) {
    console[method as keyof typeof levels] = (...args: unknown[]) => log(level, format(...args));
  }

  const capture = (stream: NodeJS.WriteStream, level: Level): void => {
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      const text = Buffer.from(chunk)
        .toString()
        .replace(/\r?\n$/, '');
      if (text) log(level, text);
      const callback = rest.at(-1);
      if (typeof callback === 'function') process.nextTick(callback);
      return true;
    };
  };
  capture(process.stdout, 'info');
  capture(process.stderr, 'warn');
}
