// The log's format: one JSON record a line, with no time or process, which the frontend adds.

import { createRequire } from 'node:module';
import type { Logger, pino as Pino } from 'pino';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import { readSettings, type LogLevel } from '../../formats/model-dir/settings.js';
import { escapeForJson } from '../../formats/values/json-write.js';
import { requestFields } from './request-fields.js';
import type { RequestProcessor } from './request-processor.js';

/** Java ends a line at each of these. JSON leaves the last three raw, and pino a child's keys. */
const LINE_ENDS = /[\n\r\u0085\u2028\u2029]/g;

export function createLog(
  pino: typeof Pino,
  level: LogLevel,
  print: (line: string) => void,
): Logger {
  return pino(
    { level, base: null, timestamp: false, formatters: { level: (label) => ({ level: label }) } },
    { write: (line) => print(line.slice(0, -1).replace(LINE_ENDS, escapeForJson)) },
  );
}

/** For a context outside a worker, as in a handler's tests. */
export function standaloneLog(config: ModelConfig): Logger {
  const pino = createRequire(import.meta.url)('pino') as typeof Pino;
  return createLog(pino, readSettings(config).logLevel, (line) => console.log(line));
}

/** The ids are read for each line, so that a logger kept from the load names the batch that uses it. */
export function modelLogger(
  log: Logger,
  context: {
    modelName: string;
    requestIds: readonly string[] | null;
    requestProcessor: readonly RequestProcessor[] | null;
  },
): Logger {
  const withIds = (fields: object): object => ({
    ...requestFields(context.requestIds, context.requestProcessor),
    ...fields,
  });
  return log.child({ model: context.modelName }, { formatters: { log: withIds } });
}
