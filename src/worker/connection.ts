import type { Socket } from 'node:net';
import { MessageDecoder } from '../../protocol/decode.js';
import { encodeReply } from '../../protocol/encode.js';
import { ProtocolError, type LoadMessage, type Message } from '../../protocol/messages.js';
import { writeStdout } from '../metrics/stdout.js';
import { loadFailureOf, logThrown } from '../service/failure.js';
import { loadService, type LoadOptions } from '../service/load.js';
import type { Service } from '../service/service.js';
import type { Output } from '../service/turn.js';

/** The worker's conversation with the frontend. */
export class Connection {
  modelName: string | undefined;
  service: Service | undefined;

  private readonly output: Output = {
    send: (frame) =>
      new Promise((resolve) => this.socket.write(encodeReply(frame), () => resolve())),
    writeMetrics: writeStdout,
  };

  constructor(
    private readonly socket: Socket,
    private readonly options: LoadOptions,
  ) {}

  /** Resolves with the exit code when the conversation is over. */
  serve(): Promise<number> {
    return new Promise((exit) => {
      const decoder = new MessageDecoder();
      let previous: Promise<void> = Promise.resolve();
      const breakDown = (error: unknown): void => {
        logThrown(
          'The worker is stopping:',
          error instanceof ProtocolError ? error.message : error,
        );
        exit(1);
      };

      const take = async (message: Message): Promise<void> => {
        if (message.type === 'load') {
          if (!(await this.load(message))) exit(1);
          return;
        }
        if (!this.service)
          throw new ProtocolError('A predict message came before a model was loaded');
        const answered = this.service.predict(message.requests);
        if (this.service.mode === 'async') answered.catch(breakDown);
        else await answered;
      };

      this.socket.on('data', (chunk: Buffer) => {
        try {
          for (const message of decoder.push(chunk))
            previous = previous.then(() => take(message)).catch(breakDown);
        } catch (error) {
          breakDown(error);
        }
      });
      // A reset is how a frontend that was killed says goodbye.
      this.socket.on('error', () => undefined);
      this.socket.on('close', () => {
        console.info('Frontend disconnected.');
        exit(0);
      });
    });
  }

  private async load(message: LoadMessage): Promise<boolean> {
    this.modelName = message.modelName;
    let outcome = { code: 200, message: `loaded model ${message.modelName}` };
    try {
      this.service = await loadService(message, this.output, this.options);
    } catch (thrown) {
      outcome = loadFailureOf(thrown);
    }
    await this.output.send({ ...outcome, responses: [] });
    return outcome.code === 200;
  }
}
