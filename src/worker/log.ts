// The frontend copies the worker's stdout to the model log, but obeys any line that looks like a
// metric or a process id. So everything printed in this process becomes a JSON record on one line.

import { format } from 'node:util';
import type { Logger, pino } from 'pino';
import type { LogLevel } from '../formats/model-dir/settings.js';
import { createLog } from '../sdk/handler/logger.js';
import type { RequestFields } from '../sdk/handler/request-fields.js';
import { writeStdout } from '../sdk/metrics/stdout.js';

export interface LogFields extends RequestFields {
  model: string | undefined;
}

type Level = 'debug' | 'info' | 'warn' | 'error';

let logger: Logger | undefined;
let threshold: LogLevel = 'debug';

/** pino is loaded at the first line, so a model that logs nothing starts without it. */
export const workerLog = {
  open: (): Logger =>
    (logger ??= createLog(
      // eslint-disable-next-line @typescript-eslint/no-require-imports -- the build bundles this, and it runs when reached
      require('pino') as typeof pino,
      threshold,
      (line) => writeStdout(`${line}\n`),
    )),

  setLevel(level: LogLevel): void {
    threshold = level;
    if (logger) logger.level = level;
  },
};

/** Takes over `console`, `process.stdout` and `process.stderr`. */
export function captureOutput(fields: () => LogFields): void {
  const log = (level: Level, msg: string): void => workerLog.open()[level](fields(), msg);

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
