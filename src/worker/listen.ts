import { once } from 'node:events';
import { lstatSync, rmSync } from 'node:fs';
import {
  createServer,
  Socket,
  type AddressInfo,
  type OnReadOpts,
  type SocketConstructorOpts,
} from 'node:net';
import { writeStdout } from '../sdk/metrics/stdout.js';
import type { Address } from './arguments.js';

const ACCEPT_TIMEOUT_MS = 30_000;
/** Longer paths are cut short by the system, without an error. */
const MAX_SOCKET_PATH_BYTES = process.platform === 'linux' ? 107 : 103;

/** Listens, prints the handshake that the frontend waits for, and takes its one connection, paused. */
export async function acceptFrontend(address: Address): Promise<Socket> {
  if ('path' in address) clearSocketPath(address.path);
  const server = createServer({ noDelay: true, pauseOnConnect: true });
  await once(server.listen(address), 'listening');
  // Closing removes the socket file.
  process.once('exit', () => server.close());

  const bound = server.address() as AddressInfo | string;
  const place =
    typeof bound === 'string' ? `port: ${bound}` : `addr:port: ${bound.address}:${bound.port}`;
  writeStdout(`Listening on ${place}\n[PID]${process.pid}\nTorch worker started.\n`);

  const timer = setTimeout(() => {
    server.emit('error', new Error(`No connection came within ${ACCEPT_TIMEOUT_MS / 1000} s`));
  }, ACCEPT_TIMEOUT_MS);
  const [socket] = (await once(server, 'connection')) as [Socket];
  clearTimeout(timer);
  // Now rather than at exit, which a SIGKILL skips.
  server.close();
  return socket;
}

/**
 * The same connection, read into memory of the caller's choice. Node offers `onread` only to sockets
 * that it did not accept, so a new socket takes over the handle, as Node's own server hands it on.
 * The handle is no public API. Without one, the socket is read the ordinary way, at the cost of a copy.
 */
export function withOwnMemory(
  accepted: Socket,
  room: () => Buffer,
  onFilled: (count: number) => void,
): Socket {
  const { _handle: handle } = accepted as Socket & { _handle?: unknown };
  if (handle) {
    const onread: OnReadOpts = { buffer: room, callback: (count) => (onFilled(count), true) };
    return new Socket({ handle, onread, readable: true, writable: true } as SocketConstructorOpts);
  }
  accepted.on('data', (chunk: Buffer) => {
    for (let start = 0; start < chunk.length;) {
      const count = chunk.copy(room(), 0, start);
      start += count;
      onFilled(count);
    }
  });
  return accepted.resume();
}

/** A worker that was killed before its connection leaves its socket file behind. */
function clearSocketPath(path: string): void {
  if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) {
    throw new Error(`The socket path ${path} is longer than ${MAX_SOCKET_PATH_BYTES} bytes`);
  }
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats) return;
  if (!stats.isSocket() && stats.size > 0) throw new Error(`${path} exists and is not a socket`);
  rmSync(path);
}
