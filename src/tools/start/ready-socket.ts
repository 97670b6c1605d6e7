// `start` knows what the frontend does not: which models were asked for, and that it is about to stop.
// It gives its verdict on a local socket that is named after the management address.

import { createHash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { json } from 'node:stream/consumers';
import type { ApiAddress } from './api-address.js';

const IS_ABSTRACT = process.platform === 'linux';

function pathFor({ socketPath, url }: ApiAddress): string {
  const address = socketPath ?? url.host.replace(/^localhost:/, '127.0.0.1:');
  const name = `torchserve-node-${createHash('sha256').update(address).digest('hex')}`;
  // Versions of Node differ in how they pad an abstract name, so it leaves them no room.
  return IS_ABSTRACT ? `\0${name}`.padEnd(108, '-') : `/tmp/${name}`;
}

export function offerFaults(management: ApiAddress, faults: () => Promise<string[]>): void {
  const path = pathFor(management);
  if (!IS_ABSTRACT) rmSync(path, { force: true });
  createServer((client) => {
    client.on('error', () => undefined).unref();
    void faults().then((found) => client.end(JSON.stringify(found)));
  })
    .on('error', ({ message }) =>
      console.error(`warning: ready cannot ask this server: ${message}`),
    )
    .listen(path)
    .unref();
}

/** Undefined where `start` does not run that frontend on this machine. */
export async function offeredFaults(management: ApiAddress): Promise<string[] | undefined> {
  try {
    return (await json(connect(pathFor(management)))) as string[];
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (['ECONNREFUSED', 'ENOENT'].includes(code)) return undefined;
    return [`The server did not answer: ${(error as Error).message}`];
  }
}
