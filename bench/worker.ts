import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { encodeMessage, ReplyDecoder, type Message, type Reply } from '../protocol/index.js';
import { readManifest } from '../src/formats/model-dir/manifest.js';
import { loadMessage, restRequest, streamsOn } from '../src/tools/worker-client/batch.js';
import { spawnWorker, type ListeningWorker } from '../src/tools/worker-client/spawn-worker.js';
import type { Model } from './models.js';
import { CLI, outputOf, python } from './setup.js';

const PATIENCE_MS = 120_000;
/** What curl adds to a request. */
const HEADERS = { 'User-Agent': 'curl/8.5.0', Accept: '*/*', 'Content-Length': '1000' };

export function batchOf(bodies: readonly (Buffer | string)[], contentType: string): Message {
  const requests = bodies.map((body) => restRequest(Buffer.from(body), contentType, HEADERS));
  return { type: 'predict', requests };
}

export function residentMegabytes(pid: number | undefined): number {
  return Number(outputOf('ps', '-o', 'rss=', '-p', String(pid))) / 1024;
}

/** The most that has been resident since the process started, mapped files included. */
export function peakMegabytes(pid: number | undefined): number {
  return Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}

/**
 * A worker of either kind with its model loaded, driven over its socket. Both are started as a stock
 * frontend starts them, from Python; ours then goes through its archive's launcher.
 */
export class Worker {
  loadMs = 0;
  private readonly socket: Socket;
  private readonly decoder = new ReplyDecoder();
  private onBytes: (bytes: Buffer, count: number) => void = () => undefined;
  private replyBytes = 0;

  private constructor(
    private readonly process: ListeningWorker,
    private readonly log: string[],
  ) {
    const buffer = Buffer.allocUnsafe(2 ** 23);
    const callback = (count: number): boolean => (this.onBytes(buffer, count), true);
    this.socket = connect({ path: process.path, onread: { buffer, callback } });
    this.socket.on('error', () => undefined);
  }

  static async start({ name, dir, program = CLI }: Model, batchSize = 32): Promise<Worker> {
    const handler = readManifest(dir)?.model.handler ?? '';
    const log: string[] = [];
    const start = performance.now();
    const listening = await spawnWorker({
      command: [python.executable, join(python.home, 'ts/model_service_worker.py')],
      flags: ['--metrics-config', join(python.home, 'ts/configs/metrics.yaml')],
      cwd: dir,
      // With extra certificates, Node 20 parses all that it knows before it runs any code.
      env: { PYTHONPATH: dir, NODE_EXTRA_CA_CERTS: '', TORCHSERVE_NODE: program },
      onLine: (line) => log.length < 200 && log.push(line),
    });
    const worker = new Worker(listening, log);
    await once(worker.socket, 'connect');
    await worker.exchange(loadMessage({ name, dir, handler }, batchSize));
    worker.loadMs = performance.now() - start;
    return worker;
  }

  get pid(): number | undefined {
    return this.process.child.pid;
  }

  get megabytes(): number {
    return residentMegabytes(this.pid);
  }

  /** The response bodies. */
  async predict(batch: Message): Promise<Buffer[]> {
    const { responses } = await this.exchange(batch);
    if (responses.some((response) => response.status !== 200 || streamsOn(response)))
      throw new Error(`A request failed:\n${responses.map(({ body }) => String(body)).join('\n')}`);
    return responses.map(({ body }) => body);
  }

  /**
   * Gives a function that sends one batch again and again for some time, and gives the mean round trip
   * in µs. So that the client's own work hardly counts, the frame is encoded once, and replies are
   * counted by the size of the first.
   */
  async repeating(batch: Message): Promise<(milliseconds: number) => Promise<number>> {
    await this.predict(batch);
    const [frame, size] = [encodeMessage(batch), this.replyBytes];
    return (milliseconds) => this.repeat(frame, size, milliseconds);
  }

  async stop(): Promise<void> {
    this.process.child.kill('SIGKILL');
    await this.process.exited;
  }

  private repeat(frame: Buffer, size: number, milliseconds: number): Promise<number> {
    const start = performance.now();
    let [trips, received] = [0, 0];
    return this.until((resolve) => {
      this.onBytes = (_, count) => {
        if ((received += count) < size) return;
        [trips, received] = [trips + 1, received - size];
        const elapsed = performance.now() - start;
        if (elapsed < milliseconds) this.socket.write(frame);
        else resolve((1000 * elapsed) / trips);
      };
      this.socket.write(frame);
    });
  }

  private async exchange(message: Message): Promise<Reply> {
    this.replyBytes = 0;
    const reply = await this.until<Reply>((resolve) => {
      this.onBytes = (bytes, count) => {
        this.replyBytes += count;
        this.decoder.push(Buffer.from(bytes.subarray(0, count))).forEach(resolve);
      };
      this.socket.write(encodeMessage(message));
    });
    if (reply.code !== 200) throw new Error(`${reply.message}\n${this.log.join('\n')}`);
    return reply;
  }

  private until<Result>(work: (resolve: (result: Result) => void) => void): Promise<Result> {
    return new Promise((resolve, reject) => {
      work(resolve);
      // A reply of another size than was counted on would leave both sides waiting.
      setTimeout(() => reject(new Error('A worker did not answer')), PATIENCE_MS).unref();
      void this.process.exited.then(() =>
        reject(new Error(`A worker died:\n${this.log.join('\n')}`)),
      );
    });
  }
}
