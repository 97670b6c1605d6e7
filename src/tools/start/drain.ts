// The frontend resets the requests in flight when it stops, and does not say how many it has. But each
// has a connection, whichever worker serves it, and Linux lists those.

import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const TABLES = ['/proc/net/tcp', '/proc/net/tcp6'] as const;
const ESTABLISHED = '01';
const POLL_MS = 50;
/** For a client that found the server ready a moment ago. */
const QUIET_MS = 1000;

/**
 * Waits until no client has been connected to these ports for a second. Where that cannot be seen,
 * it waits for all of the time.
 *
 * @param ports Undefined stands for a Unix socket.
 */
export async function drained(ports: (number | undefined)[], seconds: number): Promise<void> {
  const deadline = performance.now() + seconds * 1000;
  const isVisible = existsSync(TABLES[0]) && !ports.includes(undefined);
  let [busyAt, known] = [performance.now(), new Set<string>()];
  while (performance.now() < Math.min(deadline, busyAt + QUIET_MS)) {
    const sockets = socketsOn(ports);
    // One that came and went between two looks is still listed, as closed.
    const isBusy = sockets.some(({ peer, state }) => state === ESTABLISHED || !known.has(peer));
    if (isBusy || !isVisible) busyAt = performance.now();
    known = new Set(sockets.map(({ peer }) => peer));
    await sleep(POLL_MS, undefined, { ref: false });
  }
}

function socketsOn(ports: unknown[]): { port: number; peer: string; state: string }[] {
  return TABLES.filter((table) => existsSync(table))
    .flatMap((table) => [
      ...readFileSync(table, 'latin1').matchAll(/^ *\d+: \w+:(\w+) (\S+) (\w+)/gm),
    ])
    .map(([, port = '', peer = '', state = '']) => ({ port: parseInt(port, 16), peer, state }))
    .filter(({ port }) => ports.includes(port));
}
