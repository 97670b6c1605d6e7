import { spawn, type ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { scratchFolder } from '../models/archive/scratch.js';

export interface WorkerOptions {
  /** The program and its arguments, up to the socket flags. */
  command: readonly string[];
  flags?: readonly string[];
  cwd: string;
  env?: Record<string, string>;
  /** Each line of its stdout and stderr. */
  onLine: (line: string) => void;
}

/** The frontend waits as long. */
const MAX_START_SECONDS = 120;
const LAST_LINES_MS = 1000;

const running = new Set<ChildProcess>();
let socketFolder: string | undefined;
let workersStarted = 0;

export interface ListeningWorker {
  child: ChildProcess;
  /** Its Unix socket. */
  path: string;
  /** Resolves, with the exit code if there is one, once it has exited and its output is read. */
  exited: Promise<number | null>;
}

/** Starts a worker as the frontend does, and waits for its handshake. */
export async function spawnWorker({
  command,
  flags = [],
  cwd,
  env,
  onLine,
}: WorkerOptions): Promise<ListeningWorker> {
  if (socketFolder === undefined) {
    socketFolder = scratchFolder();
    process.once('exit', () => running.forEach((child) => child.kill('SIGKILL')));
  }
  // The Python worker needs the name to end in a number.
  const path = join(socketFolder, `worker.${++workersStarted}`);
  const [program = '', ...args] = command;
  const child = spawn(program, [...args, '--sock-type', 'unix', '--sock-name', path, ...flags], {
    cwd,
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  running.add(child);
  const exited = new Promise<number | null>((resolve) => child.once('close', resolve));
  void exited.then(() => running.delete(child));
  // A process that the handler started may hold the pipes open.
  child.once('exit', () =>
    setTimeout(() => child.stdio.forEach((pipe) => pipe?.destroy()), LAST_LINES_MS).unref(),
  );

  let timer: NodeJS.Timeout | undefined;
  await new Promise<void>((resolve, reject) => {
    timer = setTimeout(() => {
      reject(new Error(`The worker did not listen within ${MAX_START_SECONDS} s`));
      child.kill('SIGKILL');
    }, MAX_START_SECONDS * 1000);
    child.once('error', reject);
    void exited.then((code) =>
      reject(new Error(`The worker exited with code ${code} before it listened`)),
    );
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        if (line === 'Torch worker started.') resolve();
        onLine(line);
      });
    }
  }).finally(() => clearTimeout(timer));
  return { child, path, exited };
}
