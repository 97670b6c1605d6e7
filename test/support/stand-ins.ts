// Commands that a test stops half-way, and shell scripts in the place of the programs that they start.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { isRunning } from './command.js';
import { CLI, folderWith } from './files.js';

export const eventually = (read) => expect.poll(read, { timeout: 30_000 });

/** Starts the CLI, and does not wait for it. */
export function launch(args, { cwd = undefined, env = {} } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], { cwd, env: { ...process.env, ...env } });
  const exit = once(child, 'exit').then(([code]) => code);
  onTestFinished(() => void child.kill('SIGKILL'));
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));
  return { child, exit, log: () => log, kill: (signal) => (child.kill(signal), exit) };
}

/** A script's lines that start a child of its own, record both ids, and never end. */
export const LINGER = 'sleep 600 &\necho $$ $! > "$BIN/ids"\nwait';

/** Scripts by their names, in the folder `$BIN`, which `env` puts first on the PATH. */
export function standIns(scripts) {
  const files = Object.entries(scripts).map(([name, text]) => [name, `#!/bin/sh\n${text}\n`]);
  const bin = folderWith(Object.fromEntries(files));
  for (const [name] of files) chmodSync(join(bin, name), 0o755);
  const read = (name) => (existsSync(join(bin, name)) ? readFileSync(join(bin, name), 'utf8') : '');
  return {
    bin,
    read,
    env: { BIN: bin, PATH: `${bin}:${process.env.PATH}` },
    /** Waits for the ids of the processes that linger. */
    async lingering() {
      await eventually(() => read('ids')).toMatch(/\n/);
      const ids = read('ids').trim().split(' ').map(Number);
      onTestFinished(() => ids.filter(isRunning).forEach((id) => process.kill(id, 'SIGKILL')));
      return ids;
    },
  };
}

/** A micromamba that runs `create`, and makes an environment whose Python runs `exporter` for a job. */
export const installer = (create, exporter) => ({
  micromamba: `[ "$1" = create ] || exit 0
home=$4
echo install >> "$BIN/installs"
mkdir -p "$home/bin" && cp "$BIN/exporter" "$home/bin/python"
${create}`,
  exporter: `[ "$1" = -m ] && exit 0\n${exporter}`,
});

export const EXPORT = ['export', 'weights.pt', '--input-shape', '1,2'];
