// The worker's settings: the `node:` section of a model's config.

import { isAbsolute } from 'node:path';
import { expects, firstComplaint, type Rule, type Rules } from '../values/expects.js';
import { COST_UNITS, type LimitSetting } from './cost-limits.js';

/** The frontend's own default for `max_response_size` and `max_request_size`. */
export const FRONTEND_SIZE_LIMIT = 6_553_500;
/** How `start` passes on the frontend's real limit, which outranks `node.maxResponseSize`. */
export const MAX_RESPONSE_SIZE_VARIABLE = 'TORCHSERVE_NODE_MAX_RESPONSE_SIZE';
/** How `dev` changes the default of `node.errorDetail`. */
export const ERROR_DETAIL_VARIABLE = 'TORCHSERVE_NODE_ERROR_DETAIL';

/** Outranks `node.deadline`, for a command that waits longer than the model's config says. 0 is none. */
export const DEADLINE_VARIABLE = 'TORCHSERVE_NODE_DEADLINE';

/** Outranks `node.logLevel`, so that `check` shows a model's warnings whatever that says. */
export const LOG_LEVEL_VARIABLE = 'TORCHSERVE_NODE_LOG_LEVEL';

/** The folder for the weights that workers share, in place of the usual one. */
export const SHARED_WEIGHTS_VARIABLE = 'TORCHSERVE_NODE_SHARED_WEIGHTS';

/** How a command tells its own worker that no other shares its cores or, unless it names a folder, its weights. */
export const ALONE_VARIABLE = 'TORCHSERVE_NODE_ALONE';

/** A smaller number was surely meant as megabytes. */
const LEAST_CACHE_BYTES = 65_536;

const PROVIDERS = ['cpu', 'cuda', 'tensorrt', 'coreml', 'dml', 'webgpu'] as const;
const ERROR_DETAILS = ['none', 'message', 'stack'] as const;
/** Errors cannot be dropped, since the cause of a failed load is in the log alone. */
const LOG_LEVELS = ['trace', 'debug', 'info', 'warn', 'error'] as const;

export type LogLevel = (typeof LOG_LEVELS)[number];
export type Provider = (typeof PROVIDERS)[number];
export type ErrorDetail = (typeof ERROR_DETAILS)[number];

export interface Settings extends Partial<Record<LimitSetting, number>> {
  threads?: number;
  spin?: boolean;
  providers?: Provider[];
  warmup: boolean;
  mapWeights?: boolean;
  shareWeights?: boolean;
  cacheMemory?: number | string;
  prefixCache?: boolean | number;
  speculation?: boolean;
  /** In seconds, where the frontend's timeout is not the config's. */
  deadline?: number | false;
  maxResponseSize: number;
  compactJson: boolean;
  grpcStreaming: boolean;
  energy: boolean;
  energyCsv?: string;
  energyWattsPerCore: number;
  errorDetail: ErrorDetail;
  logLevel: LogLevel;
  acceptUnsupported?: string[];
}

const providers = expects.oneOf(...PROVIDERS);

const RULES: Rules<Required<Settings>> = {
  threads: expects.whole(1),
  spin: expects.boolean,
  providers: expects.rule(
    `a list of ${PROVIDERS.join(', ')}`,
    (value) => Array.isArray(value) && value.length > 0 && value.every(providers.accepts),
  ),
  warmup: expects.boolean,
  mapWeights: expects.boolean,
  shareWeights: expects.boolean,
  cacheMemory: expects.rule(
    'a size with its unit, such as 512MB or 2GiB, or a number of bytes from 65536 up',
    (value) => bytesIn(value) >= LEAST_CACHE_BYTES,
  ),
  prefixCache: expects.rule(
    'true, false or a number of tokens',
    (value) => expects.boolean.accepts(value) || expects.whole(0).accepts(value),
  ),
  speculation: expects.boolean,
  ...(Object.fromEntries(
    Object.values(COST_UNITS).map(({ setting }) => [setting, expects.whole(1)]),
  ) as Record<LimitSetting, Rule<number>>),
  deadline: expects.rule(
    'false or a whole number of seconds',
    (value) => value === false || expects.whole(1).accepts(value),
  ),
  maxResponseSize: expects.whole(1),
  compactJson: expects.boolean,
  grpcStreaming: expects.boolean,
  energy: expects.boolean,
  energyCsv: expects.rule(
    'an absolute path, since a worker runs in a folder that TorchServe deletes',
    (value) => typeof value === 'string' && isAbsolute(value),
  ),
  energyWattsPerCore: expects.rule(
    'a number above 0',
    (value) => Number.isFinite(value) && Number(value) > 0,
  ),
  errorDetail: expects.oneOf(...ERROR_DETAILS),
  logLevel: expects.oneOf(...LOG_LEVELS),
  acceptUnsupported: expects.rule(
    'a list of names',
    (value) => Array.isArray(value) && expects.texts.accepts(value),
  ),
};

/** A number of bytes, or a size as Kubernetes or people write it. NaN for anything else. */
export function bytesIn(size: unknown): number {
  if (typeof size === 'number') return Number.isFinite(size) ? size : NaN;
  const [, count, unit = '', binary] =
    (typeof size === 'string' && /^(\d+(?:\.\d+)?) ?([kmgt])(i)?b?$/i.exec(size)) || [];
  return Number(count) * (binary ? 1024 : 1000) ** ('kmgt'.indexOf(unit.toLowerCase()) + 1);
}

export const SETTING_NAMES = Object.keys(RULES);

export function readSettings(config: { node?: unknown }, env = process.env): Settings {
  const given = (config.node ?? {}) as Partial<Settings>;
  const complaint = firstComplaint(
    Object.entries(given),
    RULES,
    (name, known) => `${name} is not a setting; the settings are ${known.join(', ')}`,
  );
  if (complaint) throw new Error(`node.${complaint}`);
  return {
    warmup: true,
    compactJson: false,
    grpcStreaming: false,
    energy: false,
    energyWattsPerCore: 4,
    errorDetail: ERROR_DETAILS.find((detail) => detail === env[ERROR_DETAIL_VARIABLE]) ?? 'message',
    ...given,
    ...(env[DEADLINE_VARIABLE] && { deadline: Number(env[DEADLINE_VARIABLE]) || false }),
    logLevel:
      LOG_LEVELS.find((level) => level === env[LOG_LEVEL_VARIABLE]) ?? given.logLevel ?? 'debug',
    maxResponseSize:
      Number(env[MAX_RESPONSE_SIZE_VARIABLE]) || (given.maxResponseSize ?? FRONTEND_SIZE_LIMIT),
  };
}
