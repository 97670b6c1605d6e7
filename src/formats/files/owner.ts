// Names a process, so that another can tell later whether it still runs.

import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';

/** Where its id is valid, the id, and when it began. It is short because sockets' paths hold it. */
export const OWNER = /([\da-z]{5})([\da-z]{5})([\da-z]{3})/;

const digest = (text: string, length: number): string =>
  createHash('sha256').update(text).digest().readUIntBE(0, 6).toString(36).slice(-length);

/** On Linux, a process id holds for one container and one boot. */
function place(): string {
  try {
    const boot = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8');
    return digest(boot + readlinkSync('/proc/self/ns/pid'), 5);
  } catch {
    return digest(hostname(), 5);
  }
}

/** Undefined where the system does not say. */
function statusOf(pid: number): { isZombie: boolean; began: string } | undefined {
  try {
    const line = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = line.slice(line.lastIndexOf(')') + 2).split(' ');
    return { isZombie: fields[0] === 'Z', began: digest(fields[19] ?? '', 3) };
  } catch {
    return undefined;
  }
}

export function thisOwner(): string {
  const { pid } = process;
  return place() + pid.toString(36).padStart(5, '0') + (statusOf(pid)?.began ?? '000');
}

/** Of a process on another machine or in another container, nothing is known. */
export function stateOf(owner: string): 'running' | 'ended' | 'unknown' {
  const [, where, id = '', began] = OWNER.exec(owner) ?? [];
  if (where !== place()) return 'unknown';
  const pid = parseInt(id, 36);
  const status = statusOf(pid);
  // The id may have gone to a later process.
  if (status) return status.isZombie || status.began !== began ? 'ended' : 'running';
  try {
    process.kill(pid, 0);
    return 'running';
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH' ? 'ended' : 'running';
  }
}
