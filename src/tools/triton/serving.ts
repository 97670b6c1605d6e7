// Instance groups and version policies, as a flag or a spec states them.

import type { InstanceGroup, VersionPolicy } from './pbtxt/config-schema.js';

export const INSTANCE_KINDS = ['auto', 'cpu', 'gpu'] as const;
export const VERSION_POLICIES = 'latest, latest:N, all, or specific:V,V';

export interface Instances {
  count?: number;
  kind?: (typeof INSTANCE_KINDS)[number];
  gpus?: number[];
}

/** Changes only what is given, where there is a group already. Undefined if nothing is given. */
export function instanceGroups(
  { count, kind, gpus }: Instances,
  base?: InstanceGroup,
): InstanceGroup[] | undefined {
  if (count === undefined && !kind && !gpus) return undefined;
  if (gpus && kind === 'cpu') throw new Error('Instances on the CPU cannot be given GPUs');
  const chosen = kind ?? (gpus && 'gpu');
  return [
    {
      ...base,
      count: count ?? base?.count ?? 1,
      kind: chosen
        ? ({ auto: 'KIND_AUTO', cpu: 'KIND_CPU', gpu: 'KIND_GPU' } as const)[chosen]
        : base?.kind,
      gpus: kind === 'cpu' ? undefined : (gpus ?? base?.gpus),
    },
  ];
}

/** Undefined if the text is none of VERSION_POLICIES. */
export function parseVersionPolicy(text: string): VersionPolicy | undefined {
  const policy = text.replace(/\s*([:,])\s*/g, '$1');
  const numbers = policy.match(/\d+/g)?.map(Number) ?? [1];
  if (policy === 'all') return { all: {} };
  if (/^latest(:[1-9]\d{0,8})?$/.test(policy)) return { latest: { num_versions: numbers[0] } };
  if (/^specific:\d{1,15}(,\d{1,15})*$/.test(policy)) return { specific: { versions: numbers } };
  return undefined;
}
