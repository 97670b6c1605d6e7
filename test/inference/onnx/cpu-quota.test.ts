import { expect, test } from 'vitest';
import { cpuQuota } from '../../../src/inference/onnx/cpu-quota.js';
import { folderWith } from '../../support/files.js';

const V1 = 'sys/fs/cgroup/cpu,cpuacct';

test.each([
  ['no cgroups', '', {}, 16],
  ['no limit', '0::/', { 'sys/fs/cgroup/cpu.max': 'max 100000\n' }, 16],
  ['a container with 2.5 cores', '0::/', { 'sys/fs/cgroup/cpu.max': '250000 100000\n' }, 2],
  ['less than a core', '0::/', { 'sys/fs/cgroup/cpu.max': '10000 100000\n' }, 1],
  ['more than there is', '0::/', { 'sys/fs/cgroup/cpu.max': '6400000 100000\n' }, 16],
  [
    'a tighter parent',
    '0::/a/b',
    { 'sys/fs/cgroup/a/cpu.max': '300000 100000', 'sys/fs/cgroup/a/b/cpu.max': '800000 100000' },
    3,
  ],
  [
    'version 1 in a container',
    '5:memory:/x\n4:cpu,cpuacct:/docker/id',
    { [`${V1}/cpu.cfs_quota_us`]: '400000', [`${V1}/cpu.cfs_period_us`]: '100000' },
    4,
  ],
  [
    'version 1 with no limit',
    '4:cpu,cpuacct:/',
    { [`${V1}/cpu.cfs_quota_us`]: '-1', [`${V1}/cpu.cfs_period_us`]: '100000' },
    16,
  ],
])('%s', (_, cgroup, files, cores) => {
  expect(cpuQuota(folderWith({ 'proc/self/cgroup': cgroup, ...files }), 16)).toBe(cores);
});
