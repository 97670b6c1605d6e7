import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** A process's most resident bytes so far. Only Linux keeps that, so elsewhere it is the present size. */
export function peakMemoryOf(pid: number): number | undefined {
  try {
    const kilobytes =
      process.platform === 'linux'
        ? /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]
        : spawnSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' }).stdout;
    return Number(kilobytes) * 1024 || undefined;
  } catch {
    return undefined;
  }
}
