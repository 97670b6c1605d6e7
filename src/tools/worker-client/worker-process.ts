import type { ChildProcess } from 'node:child_process';
import { spawnWorker, type WorkerOptions } from './spawn-worker.js';
import { WorkerSocket } from './worker-socket.js';

export type { WorkerOptions };

/** A worker, started and connected to as the frontend does it. */
export class WorkerProcess {
  /** Resolves as soon as it has exited, though a process that it started may keep its output open. */
  readonly died: Promise<unknown>;

  private constructor(
    private readonly child: ChildProcess,
    readonly socket: WorkerSocket,
    /** Resolves, with the exit code if there is one, once it has exited and its output is read. */
    readonly exited: Promise<number | null>,
  ) {
    this.died = Promise.race([exited, new Promise((resolve) => child.once('exit', resolve))]);
  }

  static async start(options: WorkerOptions): Promise<WorkerProcess> {
    const { child, path, exited } = await spawnWorker(options);
    return new WorkerProcess(child, await WorkerSocket.connect({ path }), exited);
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  /** Does nothing once it has died. */
  openInspector(): void {
    this.child.kill('SIGUSR1');
  }

  async kill(): Promise<void> {
    this.child.kill('SIGKILL');
    this.socket.close();
    await this.exited;
  }
}
