// Ends a command's child processes, and theirs, when the command ends. SIGKILL runs no hook, so a
// guard does it: a shell that holds a pipe from the command, and acts when that pipe closes.
// The children stay in the command's process group, so that Ctrl-Z and a group's signals reach them.

import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';

/** Each line is `<ids to kill>:<ids to ask first>`, and the last one counts. */
const GUARD = `
while IFS=: read -r a b; do doomed=$a asked=$b; done
children() {
  if [ -d /proc/self ]; then grep -ls "^PPid:[[:space:]]*$1\\$" /proc/[0-9]*/status | cut -d/ -f3
  else pgrep -P $1; fi
}
# A stopped process starts no child that the search would miss.
end() {
  kill -STOP $1 || return
  for child in $(children $1); do end $child; done
  kill -KILL $1
}
for id in $doomed; do end $id; done
for id in $asked; do
  family="$id $(children $id)"
  kill -TERM $id
  for second in 1 2 3 4 5; do kill -0 $id && sleep 1; done
  for member in $family; do end $member; done
done`;
const SHELL = ['/bin/sh', ['-c', GUARD, 'torchserve-node-guard']] as const;
const PLACE = { cwd: '/', env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } };

const running = new Set<ChildProcess>();
const askedFirst = new WeakSet<ChildProcess>();

/** Covers every child from now on, whatever code starts it, except those of the `Sync` functions. */
export function endChildrenWithThisProcess(): void {
  let guard: Socket | undefined;
  let isGuarded = false;
  const report = (): void => void guard?.write(`${idsOf(false)}:${idsOf(true)}\n`);

  subscribe('child_process', (message) => {
    const { process: child } = message as { process: ChildProcess };
    // The guard is announced here too, while it is being started.
    if (isGuarded && !guard) return;
    isGuarded = true;
    guard ??= startGuard();
    child.once('spawn', () => (running.add(child), report()));
    child.once('exit', () => (running.delete(child), report()));
  });

  // Before the folders that they write in are removed.
  process.prependOnceListener('exit', () => {
    const doomed = idsOf(false);
    if (!doomed) return;
    spawnSync(...SHELL, { ...PLACE, input: `${doomed}:\n` });
    guard?.write(`:${idsOf(true)}\n`);
  });
}

/** Gives a child that has files of its own to remove a SIGTERM and five seconds, before it is killed. */
export function askBeforeKilling(child: ChildProcess): void {
  askedFirst.add(child);
}

function idsOf(isAsked: boolean): string {
  const chosen = [...running].filter((child) => askedFirst.has(child) === isAsked);
  return chosen.map(({ pid }) => pid).join(' ');
}

function startGuard(): Socket {
  // In a session of its own, it outlives a signal to the command's whole group.
  const shell = spawn(...SHELL, { ...PLACE, stdio: ['pipe', 'ignore', 'ignore'], detached: true });
  // A system without a shell has no guard, and the command runs all the same.
  shell.on('error', () => undefined).unref();
  return (shell.stdin as Socket).on('error', () => undefined).unref();
}
