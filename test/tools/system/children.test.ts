import { expect, test } from 'vitest';
import { isRunning, outputOf } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';
import {
  eventually,
  EXPORT,
  installer,
  launch,
  LINGER,
  standIns,
} from '../../support/stand-ins.js';
import { frontendFolder } from '../../support/torchserve.js';

/** It never returns to its event loop, so it sees neither a closed socket nor SIGTERM. */
const SPINNING = `import { writeFileSync } from 'node:fs';
export function handle(data) {
  if (!data) return;
  writeFileSync(process.env.BIN + '/ids', process.pid + '\\n');
  for (;;);
}`;
const FILES = {
  'weights.pt': '',
  'spins/handler.js': SPINNING,
  'home/ts/frontend/model-server.jar': '',
  'home/ts/version.txt': '0.12.0',
};
const START = ['start', '--ncs', '--model-store', '.'];
const java = (lines) => ({ java: `[ "$1" = -version ] && exit\n${lines}`, python3: 'exit 1' });

async function started(args, scripts) {
  const programs = standIns(scripts);
  const { dir } = await frontendFolder({}, FILES);
  const env = { ...programs.env, JAVA_HOME: '', TORCHSERVE_NODE_CACHE: folderWith() };
  const command = launch(args, { cwd: dir, env });
  const ids = await programs.lingering();
  // The guard learns of a child only once the command has gone back to waiting.
  await eventually(() => outputOf('ps', ['-o', 'stat=', '-p', String(command.child.pid)])).toMatch(
    /^\s*S/,
  );
  expect(ids.every(isRunning)).toBe(true);
  return { command, read: programs.read, left: () => ids.filter(isRunning) };
}

const CASES = [
  ["export's installer", [...EXPORT, '--out', 'out'], installer(LINGER, '')],
  ["export's Python", [...EXPORT, '--out', 'out'], installer('', LINGER)],
  ["start's pip", START, { ...java(''), python3: `[ "$1" = -m ] || exit 1\n${LINGER}` }],
  [
    "triton export's trtexec",
    ['triton', 'export', fixture('models/affine'), '--out', 'out', '--tensorrt', 'fp16'],
    { trtexec: LINGER },
  ],
  ["predict's busy worker", ['predict', 'spins', 'home/ts/version.txt'], {}],
] as const;

test.each(['SIGKILL', 'SIGTERM'].flatMap((signal) => CASES.map((row) => [signal, ...row])))(
  '%s to the command ends %s, and what that started',
  async (signal, _, args, scripts) => {
    const { command, left } = await started(args, scripts);
    await command.kill(signal);
    await eventually(left).toEqual([]);
  },
);

test('after SIGKILL to start, Java is asked to stop, and is killed if it does not', async () => {
  const stubborn = `trap 'echo yes > "$BIN/asked"' TERM\n${LINGER}\nwait`;
  const { command, left, read } = await started([...START, '--frontend', 'home'], java(stubborn));
  await command.kill('SIGKILL');
  await eventually(left).toEqual([]);
  expect(read('asked')).toBe('yes\n');
});
