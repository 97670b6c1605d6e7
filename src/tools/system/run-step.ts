import { spawn } from 'node:child_process';

/**
 * Runs a program with its output on stderr, and says whether it succeeded. Under `spawnSync`, a
 * signal would wait for the program's end, and a killed command would leave it running.
 */
export function runStep(program: string, args: string[]): Promise<boolean> {
  return new Promise((resolve) => {
    spawn(program, args, { stdio: ['ignore', 2, 2] })
      .once('error', () => resolve(false))
      .once('exit', (code) => resolve(code === 0));
  });
}
