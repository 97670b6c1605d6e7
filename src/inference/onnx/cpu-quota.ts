import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';

/**
 * The whole cores that this process may use. A container usually sees all of the host's, and
 * threads beyond its quota only get it throttled.
 *
 * @param root Where `/proc` and `/sys` are.
 */
export function cpuQuota(root = '/', visibleCores = availableParallelism()): number {
  const read = (...path: string[]): string => {
    try {
      return readFileSync(join(root, ...path), 'utf8').trim();
    } catch {
      return '';
    }
  };

  let cores = visibleCores;
  for (const line of read('proc/self/cgroup').split('\n')) {
    const [, controllers, group] = /^\d+:([^:]*):(\/.*)$/.exec(line) ?? [];
    if (controllers === undefined || group === undefined) continue;
    if (controllers !== '' && !controllers.split(',').includes('cpu')) continue;

    // Every ancestor limits us too, and in a container our own group is mounted as the root.
    for (const folder of selfAndAncestors(group)) {
      const dir = join('sys/fs/cgroup', controllers, folder);
      const [quota, period] =
        controllers === ''
          ? read(dir, 'cpu.max').split(' ')
          : [read(dir, 'cpu.cfs_quota_us'), read(dir, 'cpu.cfs_period_us')];
      const share = Number(quota) / Number(period);
      if (share > 0) cores = Math.min(cores, share);
    }
  }
  return Math.max(1, Math.floor(cores));
}

function selfAndAncestors(path: string): string[] {
  return path === '/' ? [path] : [path, ...selfAndAncestors(dirname(path))];
}
