// The worker's settings: the `node:` section of a model's config.

import { isAbsolute } from 'node:path';

/** The frontend's own default for `max_response_size` and `max_request_size`. */
export const FRONTEND_SIZE_LIMIT = 6_553_500;
/** How `start` passes on the frontend's real limit, which outranks `node.maxResponseSize`. */
export const MAX_RESPONSE_SIZE_VARIABLE = 'TORCHSERVE_NODE_MAX_RESPONSE_SIZE';
/** How `dev` changes the default of `node.errorDetail`. */
export const ERROR_DETAIL_VARIABLE = 'TORCHSERVE_NODE_ERROR_DETAIL';

const PROVIDERS = ['cpu', 'cuda', 'tensorrt', 'coreml', 'dml', 'webgpu'] as const;
const ERROR_DETAILS = ['none', 'message', 'stack'] as const;

export type Provider = (typeof PROVIDERS)[number];
export type ErrorDetail = (typeof ERROR_DETAILS)[number];

export interface Settings {
  threads?: number;
  spin?: boolean;
  providers?: Provider[];
  warmup: boolean;
  mapWeights?: boolean;
  maxResponseSize: number;
  compactJson: boolean;
  grpcStreaming: boolean;
  energy: boolean;
  energyCsv?: string;
  energyWattsPerCore: number;
  errorDetail: ErrorDetail;
}

type Rule = readonly [expected: string, accepts: (value: unknown) => boolean];

const SWITCH: Rule = ['true or false', (value) => typeof value === 'boolean'];
const atLeast = (least: number): Rule => [
  `a whole number, at least ${least}`,
  (value) => Number.isInteger(value) && Number(value) >= least,
];
const isIn = (choices: readonly unknown[]) => (value: unknown) => choices.includes(value);

const RULES: Record<keyof Settings, Rule> = {
  threads: atLeast(1),
  spin: SWITCH,
  providers: [
    `a list of ${PROVIDERS.join(', ')}`,
    (value) => Array.isArray(value) && value.length > 0 && value.every(isIn(PROVIDERS)),
  ],
  warmup: SWITCH,
  mapWeights: SWITCH,
  maxResponseSize: atLeast(1),
  compactJson: SWITCH,
  grpcStreaming: SWITCH,
  energy: SWITCH,
  energyCsv: [
    'an absolute path, since a worker runs in a folder that TorchServe deletes',
    (value) => typeof value === 'string' && isAbsolute(value),
  ],
  energyWattsPerCore: ['a number above 0', (value) => Number.isFinite(value) && Number(value) > 0],
  errorDetail: [`one of ${ERROR_DETAILS.join(', ')}`, isIn(ERROR_DETAILS)],
};

export function readSettings(config: { node?: unknown }, env = process.env): Settings {
  const given = (config.node ?? {}) as Partial<Settings>;
  for (const [key, value] of Object.entries(given)) {
    if (!Object.hasOwn(RULES, key)) {
      throw new Error(
        `node.${key} is not a setting; the settings are ${Object.keys(RULES).join(', ')}`,
      );
    }
    const [expected, accepts] = RULES[key as keyof Settings];
    if (!accepts(value))
      throw new Error(`node.${key} must be ${expected}, not ${JSON.stringify(value)}`);
  }
  return {
    warmup: true,
    compactJson: false,
    grpcStreaming: false,
    energy: false,
    energyWattsPerCore: 4,
    errorDetail: ERROR_DETAILS.find((detail) => detail === env[ERROR_DETAIL_VARIABLE]) ?? 'message',
    ...given,
    maxResponseSize:
      Number(env[MAX_RESPONSE_SIZE_VARIABLE]) || (given.maxResponseSize ?? FRONTEND_SIZE_LIMIT),
  };
}
