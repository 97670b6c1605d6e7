import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratchFolder } from '../src/tools/models/archive/scratch.js';
import { store, type Model } from './models.js';
import { CLI, PEERS, python, pythonTool } from './setup.js';

const START_TIMEOUT_MS = 180_000;
const running = new Set<Server>();
process.once('exit', () => running.forEach((server) => server.stop()));

/** A server on loopback. Between its turns it is suspended, so that it takes nothing from the others. */
export class Server {
  private readonly child: ChildProcess;
  private readonly logFile: string;

  private constructor(
    [program = '', ...args]: string[],
    dir: string,
    readonly url: string,
  ) {
    this.logFile = join(dir, 'output.log');
    const log = openSync(this.logFile, 'w');
    const env = { ...process.env, TEMP: dir, TMPDIR: dir };
    this.child = spawn(program, args, {
      cwd: dir,
      env,
      stdio: ['ignore', log, log],
      detached: true,
    });
    running.add(this);
  }

  /** The real frontend: as `torchserve --start` leaves it, or as `torchserve-node start` tunes it. */
  static async frontend(
    kind: 'stock' | 'tuned',
    models: Model[],
    cli = CLI,
  ): Promise<Server & Frontend> {
    const [inference, management, metrics, ...grpc] = await freePorts(5);
    const dir = scratchFolder();
    const properties = {
      inference_address: `http://127.0.0.1:${inference}`,
      management_address: `http://127.0.0.1:${management}`,
      metrics_address: `http://127.0.0.1:${metrics}`,
      grpc_inference_port: grpc[0],
      grpc_management_port: grpc[1],
    };
    const lines = Object.entries(properties).map(([key, value]) => `${key}=${value}\n`);
    writeFileSync(join(dir, 'config.properties'), lines.join(''));
    const command = [
      ...(kind === 'stock'
        ? [pythonTool('torchserve'), '--start', '--foreground']
        : [process.execPath, cli, 'start', '--python', python.executable]),
      ...['--ncs', '--disable-token-auth', '--ts-config', 'config.properties'],
      ...['--model-store', store, '--models', ...models.map(({ name }) => `${name}=${name}`)],
    ];
    const workersOf: Frontend['workersOf'] = async ({ name }) => {
      const response = await fetch(`${properties.management_address}/models/${name}`);
      return ((await response.json()) as { workers: FrontendWorker[] }[])[0]?.workers ?? [];
    };
    const server = new Server(command, dir, `${properties.inference_address}/predictions/`);
    await server.waitUntil(async () => {
      const all = await Promise.all(models.map(workersOf));
      return all.every((own) => own.length > 0 && own.every(({ status }) => status === 'READY'));
    });
    return Object.assign(server, { workersOf });
  }

  /** A script in `peers` that takes its port, and then `args`. */
  static script(file: string, args: string[], route: string, sample: string): Promise<Server> {
    const script = [python.executable, '-B', join(PEERS, file)];
    return Server.program((port) => [...script, port, ...args], route, sample);
  }

  /** It is ready when it answers the sample. */
  static async program(
    commandFor: (port: string) => string[],
    route: string,
    sample: string,
  ): Promise<Server> {
    const port = String((await freePorts(1))[0]);
    const server = new Server(
      commandFor(port),
      scratchFolder(),
      `http://127.0.0.1:${port}${route}`,
    );
    const headers = { 'Content-Type': 'application/json' };
    await server.waitUntil(
      async () => (await fetch(server.url, { method: 'POST', headers, body: sample })).ok,
    );
    return server;
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  async awake<Result>(work: () => Promise<Result>): Promise<Result> {
    this.signal('SIGCONT');
    // What its timers missed runs now.
    await sleep(300);
    const result = await work();
    this.signal('SIGSTOP');
    return result;
  }

  stop(): void {
    if (running.delete(this)) this.signal('SIGKILL');
  }

  private async waitUntil(isReady: () => Promise<boolean>): Promise<void> {
    const deadline = performance.now() + START_TIMEOUT_MS;
    while (!(await isReady().catch(() => false))) {
      if (this.child.exitCode !== null || performance.now() > deadline)
        throw new Error(
          `A server did not start:\n${readFileSync(this.logFile, 'utf8').slice(-8000)}`,
        );
      await sleep(200);
    }
    this.signal('SIGSTOP');
  }

  /** It leads a process group, which its workers are in too. */
  private signal(name: NodeJS.Signals): void {
    if (this.child.pid && this.child.exitCode === null) process.kill(-this.child.pid, name);
  }
}

interface FrontendWorker {
  status: string;
  pid: number;
}

export interface Frontend {
  workersOf(model: Model): Promise<FrontendWorker[]>;
}

async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}
