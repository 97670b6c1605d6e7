import { once } from 'node:events';
import { connect, type NetConnectOpts, type Socket } from 'node:net';
import { ReplyDecoder } from '../../../protocol/decode.js';
import { encodeMessage } from '../../../protocol/encode.js';
import type { Message, Reply } from '../../../protocol/messages.js';

/** The frontend's words for it. */
export const WORKER_DIED = 'Worker died.';

/** The frontend's end of a worker's socket. */
export class WorkerSocket {
  /** Sees each frame, in either direction. */
  onFrame: ((frame: Message | Reply) => void) | undefined;
  private readonly decoder = new ReplyDecoder();
  private readonly chunks: AsyncIterator<Buffer, unknown>;
  private replies: Reply[] = [];

  private constructor(private readonly socket: Socket) {
    // `next` reports a broken connection.
    socket.on('error', () => undefined);
    this.chunks = socket[Symbol.asyncIterator]() as AsyncIterator<Buffer, unknown>;
  }

  static async connect(address: NetConnectOpts): Promise<WorkerSocket> {
    const socket = connect({ ...address, noDelay: true });
    await once(socket, 'connect');
    return new WorkerSocket(socket);
  }

  send(message: Message): void {
    this.onFrame?.(message);
    this.socket.write(encodeMessage(message));
  }

  /** The next frame. The socket is read only on demand, so a slow caller slows the worker. */
  async next(): Promise<Reply> {
    for (;;) {
      const reply = this.replies.shift();
      if (reply) {
        this.onFrame?.(reply);
        return reply;
      }
      const chunk = await this.chunks.next().catch(() => undefined);
      if (!chunk || chunk.done) throw new Error(WORKER_DIED);
      this.replies = this.decoder.push(chunk.value);
    }
  }

  close(): void {
    this.socket.destroy();
  }
}
