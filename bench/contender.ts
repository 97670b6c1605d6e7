import { execFileSync } from 'node:child_process';
import { RequestHeaders } from '../protocol/index.js';
import { WorkerProcess } from '../src/client/worker-process.js';

export interface ContenderSpec {
  name: string;
  /** Starts the worker as the frontend would. */
  command: string[];
  flags: string[];
  env: Record<string, string>;
  handler: string;
}

const HEADERS = RequestHeaders.from({
  Host: '127.0.0.1:8080',
  'Content-Type': 'text/plain',
  explain: 'False',
});

/** A real worker process with a model loaded, driven over its socket. */
export class Contender {
  private constructor(
    private readonly worker: WorkerProcess,
    readonly loadMs: number,
  ) {}

  static async start(spec: ContenderSpec, modelDir: string, batchSize: number): Promise<Contender> {
    const log: string[] = [];
    const start = performance.now();
    const worker = await WorkerProcess.start({
      ...spec,
      cwd: modelDir,
      onLine: (line) => log.push(line),
    });
    worker.socket.send({
      type: 'load',
      modelName: 'bench',
      modelPath: modelDir,
      batchSize,
      handler: spec.handler,
      gpuId: null,
      envelope: '',
      limitMaxImagePixels: true,
    });
    const reply = await worker.socket.next().catch(() => undefined);
    if (reply?.code !== 200) throw new Error(`${spec.name} did not load:\n${log.join('\n')}`);
    return new Contender(worker, performance.now() - start);
  }

  /** The response bodies. */
  async predict(texts: string[]): Promise<Buffer[]> {
    const requests = texts.map((text, index) => ({
      id: `request-${index}`,
      headers: HEADERS,
      parameters: [{ name: 'body', contentType: 'text/plain', value: Buffer.from(text) }],
    }));
    this.worker.socket.send({ type: 'predict', requests });
    const { code, message, responses } = await this.worker.socket.next();
    if (code !== 200 || responses.some(({ status }) => status !== 200))
      throw new Error(`A batch failed: ${code} ${message}`);
    return responses.map(({ body }) => body);
  }

  residentMegabytes(): number {
    return (
      Number(
        execFileSync('ps', ['-o', 'rss=', '-p', String(this.worker.pid)], { encoding: 'utf8' }),
      ) / 1024
    );
  }

  stop(): Promise<void> {
    return this.worker.kill();
  }
}
