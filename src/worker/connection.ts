import type { Socket } from 'node:net';
import { encodeReplyInto } from '../../protocol/encode.js';
import { Inbox } from '../../protocol/inbox.js';
import { ProtocolError, type LoadMessage, type Message } from '../../protocol/messages.js';
import { writeStdout } from '../sdk/metrics/stdout.js';
import { loadFailureOf, logThrown } from './replies/failure.js';
import { loadService, type LoadOptions } from './load/load.js';
import type { Frame } from './replies/reply-rules.js';
import type { Service } from './batch/service.js';
import type { Output } from './batch/turn.js';
import { withOwnMemory } from './listen.js';

const MAX_KEPT_BYTES = 2 ** 23;

/** The worker's conversation with the frontend. */
export class Connection {
  modelName: string | undefined;
  service: Service | undefined;

  private readonly socket: Socket;
  private readonly inbox = new Inbox();
  private readonly output: Output = {
    send: (frame) => this.send(frame),
    writeMetrics: writeStdout,
  };
  private replyMemory = Buffer.alloc(0);
  private previous: Promise<void> = Promise.resolve();

  /** @param end Called with the exit code when the conversation is over. */
  constructor(
    accepted: Socket,
    private readonly options: LoadOptions,
    private readonly end: (code: number) => void,
  ) {
    this.socket = withOwnMemory(
      accepted,
      () => this.inbox.room(),
      (count) => this.receive(count),
    );
    // A reset is how a frontend that was killed says goodbye.
    this.socket.on('error', () => undefined);
    this.socket.on('close', () => {
      console.info('Frontend disconnected.');
      end(0);
    });
  }

  private readonly breakDown = (error: unknown): void => {
    logThrown('The worker is stopping:', error instanceof ProtocolError ? error.message : error);
    this.end(1);
  };

  private receive(count: number): void {
    try {
      for (const message of this.inbox.take(count))
        this.previous = this.previous.then(() => this.take(message)).catch(this.breakDown);
    } catch (error) {
      this.breakDown(error);
    }
  }

  private async take(message: Message): Promise<void> {
    if (message.type === 'load') return this.load(message);
    if (!this.service) throw new ProtocolError('A predict message came before a model was loaded');
    const answered = this.service.predict(message.requests);
    if (this.service.mode === 'async') answered.catch(this.breakDown);
    else await answered;
  }

  private send(frame: Frame): Promise<void> {
    // The frame is a copy, since a handler may refill its buffer while this is still being written.
    const bytes = encodeReplyInto(frame, this.memoryForReply);
    return new Promise((resolve) => this.socket.write(bytes, () => resolve()));
  }

  /** New memory costs more than the copy does, so the last reply's is used again once that has left. */
  private readonly memoryForReply = (size: number): Buffer => {
    if (size > MAX_KEPT_BYTES || this.socket.writableLength > 0) return Buffer.allocUnsafe(size);
    if (size > this.replyMemory.length) this.replyMemory = Buffer.allocUnsafeSlow(2 * size);
    return this.replyMemory.subarray(0, size);
  };

  private async load(message: LoadMessage): Promise<void> {
    this.modelName = message.modelName;
    let outcome = { code: 200, message: `loaded model ${message.modelName}` };
    try {
      this.service = await loadService(message, this.output, this.options);
    } catch (thrown) {
      outcome = loadFailureOf(thrown);
    }
    await this.output.send({ ...outcome, responses: [] });
    if (outcome.code !== 200) this.end(1);
  }
}
