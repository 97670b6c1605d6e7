import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { WorkerSocket } from '../../src/tools/worker-client/worker-socket.js';
import { cli } from '../support/command.js';
import { CLI, fixtureModel, folderWith } from '../support/files.js';
import { int, predictFrame } from '../support/frames.js';
import { rest, serve } from '../support/worker.js';

async function listening(args) {
  const child = spawn(process.execPath, [CLI, 'worker', ...args]);
  onTestFinished(() => void child.kill('SIGKILL'));
  let output = '';
  child.stdout.on('data', (chunk) => (output += chunk));
  const exit = once(child, 'close').then(([code]) => code);
  while (!output.includes('Torch worker started.')) await once(child.stdout, 'data');
  return { child, exit, output: () => output };
}

async function onUnixSocket(path = join(folderWith(), '.ts.sock.9000')) {
  return { path, ...(await listening(['--sock-type', 'unix', '--sock-name', path])) };
}

test('it listens on loopback TCP, prints the handshake, and loads', async () => {
  const { child, output } = await listening(['--sock-type', 'tcp', '--port', '0']);
  const [, port] = /127\.0\.0\.1:(\d+)/.exec(output());
  expect(output().split('\n').slice(1, 3)).toEqual([`[PID]${child.pid}`, 'Torch worker started.']);
  const socket = await WorkerSocket.connect({ host: '127.0.0.1', port: Number(port) });
  const modelPath = fixtureModel('probe.ts');
  socket.send({
    type: 'load',
    modelName: 'm',
    modelPath,
    batchSize: 1,
    handler: 'probe',
    gpuId: null,
    envelope: '',
    limitMaxImagePixels: true,
  });
  expect(await socket.next()).toEqual({ code: 200, message: 'loaded model m', responses: [] });
});

test.each([
  ['the frontend disconnects', ({ path }) => connect(path).end()],
  ['it gets SIGTERM', ({ child }) => child.kill()],
])('it exits and removes its socket when %s', async (_, act) => {
  const worker = await onUnixSocket();
  expect(existsSync(worker.path)).toBe(true);
  act(worker);
  expect([await worker.exit, existsSync(worker.path)]).toEqual([0, false]);
});

test('it takes over the socket of a worker that was killed', async () => {
  const first = await onUnixSocket();
  first.child.kill('SIGKILL');
  await first.exit;
  const second = await onUnixSocket(first.path);
  connect(second.path).end();
  expect(await second.exit).toBe(0);
});

test.each([
  ['an unknown command', Buffer.from('GET /'), /Unknown command/],
  ['a negative length', Buffer.concat([Buffer.from('I'), int(-5)]), /length of -5/],
  ['a huge length', Buffer.concat([Buffer.from('I'), int(2 ** 31 - 1)]), /length of 2147483647/],
  ['a request before the load', predictFrame([]), /before a model was loaded/],
])('%s ends it at once, with the cause', async (_, bytes, cause) => {
  const worker = await onUnixSocket();
  connect(worker.path)
    .on('error', () => {})
    .write(bytes);
  expect(await worker.exit).toBe(1);
  expect(worker.output()).toMatch(cause);
});

test.each([
  [[], /--sock-type must be unix or tcp/],
  [['--sock-type', 'unix'], /needs --sock-name/],
  [['--sock-type', 'tcp', '--port', 'x'], /needs a --port/],
  [['--sock-type', 'tcp', '--bogus'], /--bogus/],
])('%j is wrong usage', async (args, message) => {
  expect(await cli(['worker', ...args])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
});

test('it does not replace a file that is in the place of its socket', async () => {
  const path = join(folderWith({ notes: 'keep' }), 'notes');
  const result = await cli(['worker', '--sock-type', 'unix', '--sock-name', path]);
  expect(result).toMatchObject({ code: 1, stdout: expect.stringContaining('is not a socket') });
  expect(readFileSync(path, 'utf8')).toBe('keep');
});

test.runIf(process.platform === 'linux')(
  'an echo model loads no native addon and leaves no child process',
  async () => {
    const worker = await serve(fixtureModel('probe.ts'));
    await worker.one(rest({ a: 1 }));
    const { pid } = worker.process;
    expect(readFileSync(`/proc/${pid}/maps`, 'utf8')).not.toMatch(/\.node$/m);
    await expect.poll(() => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')).toBe('');
  },
);

test('it gives up after 30 s without a connection', async () => {
  const worker = await onUnixSocket();
  const start = performance.now();
  expect([await worker.exit, existsSync(worker.path)]).toEqual([1, false]);
  expect(performance.now() - start).toBeGreaterThan(28_000);
});
