// Stands in for TorchServe's metric_collector.py, which the frontend runs once a minute.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statfsSync } from 'node:fs';
import { cpus, freemem, totalmem } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatMetric } from '../../sdk/metrics/line.js';
import { Dimension, Metric } from '../../sdk/metrics/metric.js';

const CPU_SAMPLE_MS = 200;
const MB = 2 ** 20;
const GB = 2 ** 30;

type Reading = [name: string, value: number, unit: string, device?: string];

/** Host metric lines, a blank line, and then `pid:residentBytes` for each worker. */
export async function collect(pids: number[], gpuCount: number): Promise<string> {
  const readings = [await cpu(), ...memory(), ...disk(), ...(gpuCount > 0 ? gpus() : [])];
  const lines = readings
    .filter(([, value]) => Number.isFinite(value))
    .map(([name, value, unit, device]) => {
      const dimensions = [
        new Dimension('Level', 'Host'),
        ...(device ? [new Dimension('device_id', device)] : []),
      ];
      return formatMetric(new Metric(name, value, unit, dimensions, null, 'gauge'), value);
    });
  return [...lines, '', ...pids.map((pid) => `${pid}:${residentBytes(pid)}`), ''].join('\n');
}

function percent(part: number, whole: number): number {
  return Math.round((1000 * part) / whole) / 10;
}

async function cpu(): Promise<Reading> {
  const ticks = (): [busy: number, all: number] =>
    cpus().reduce<[number, number]>(
      ([busy, all], { times: { user, nice, sys, irq, idle } }) => [
        busy + user + nice + sys + irq,
        all + user + nice + sys + irq + idle,
      ],
      [0, 0],
    );
  const before = ticks();
  await sleep(CPU_SAMPLE_MS);
  const after = ticks();
  return ['CPUUtilization', percent(after[0] - before[0], after[1] - before[1]), 'percent'];
}

function memory(): Reading[] {
  const [available, total] = [freemem(), totalmem()];
  return [
    ['MemoryAvailable', available / MB, 'MB'],
    ['MemoryUsed', (total - available) / MB, 'MB'],
    ['MemoryUtilization', percent(total - available, total), 'percent'],
  ];
}

function disk(): Reading[] {
  const { blocks, bfree, bavail, bsize } = statfsSync('/');
  const used = blocks - bfree;
  return [
    ['DiskAvailable', (bavail * bsize) / GB, 'GB'],
    ['DiskUsage', (used * bsize) / GB, 'GB'],
    ['DiskUtilization', percent(used, used + bavail), 'percent'],
  ];
}

function gpus(): Reading[] {
  const query = [
    '--query-gpu=index,memory.used,memory.total,utilization.gpu',
    '--format=csv,noheader,nounits',
  ];
  const { status, stdout } = spawnSync('nvidia-smi', query, { encoding: 'utf8', timeout: 10_000 });
  return (status === 0 ? stdout.trim().split('\n') : []).flatMap((row): Reading[] => {
    const [device, used, total, busy] = row.split(', ');
    return [
      ['GPUMemoryUtilization', percent(Number(used), Number(total)), 'percent', device],
      ['GPUMemoryUsed', Number(used), 'MB', device],
      ['GPUUtilization', Number(busy), 'percent', device],
    ];
  });
}

/** 0 for a process that has gone. */
function residentBytes(pid: number): number {
  try {
    const kilobytes = existsSync('/proc/self/status')
      ? /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]
      : spawnSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' }).stdout;
    return Number(kilobytes) * 1024 || 0;
  } catch {
    return 0;
  }
}
