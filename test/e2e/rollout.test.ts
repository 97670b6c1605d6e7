// `ready`, and what SIGTERM does to `start`, with the real frontend.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { cli, pack, postJson, startServer } from '../support/command.js';
import { folderWith, modelDir } from '../support/files.js';
import { frontendFolder, PYTHON, startStock } from '../support/torchserve.js';

const store = folderWith();
const gate = join(folderWith(), 'open');
const HANDLERS = {
  good: `defineHandler({ inference: async (batch) => (await sleep(150), batch) })`,
  stream: `defineStream({ async *stream(count) { for (let n = 0; n < count; n++) yield await sleep(100, 'x'); } })`,
  loading: `defineHandler({ async initialize() { while (!existsSync('${gate}')) await sleep(50); }, inference: (batch) => batch })`,
  broken: `defineHandler({ initialize() { throw new Error('no weights'); }, inference: (batch) => batch })`,
};

beforeAll(async () => {
  for (const [name, handle] of Object.entries(HANDLERS)) {
    const code = `import { existsSync } from 'node:fs';
      import { setTimeout as sleep } from 'node:timers/promises';
      import { defineHandler, defineStream } from 'torchserve-node';
      export const handle = ${handle};`;
    const dir = modelDir({ files: { 'handler.ts': code } });
    await pack([dir, '--model-name', name, '--export-path', store]);
  }
  writeFileSync(join(store, 'junk.mar'), 'not an archive');
});

/** From another folder than the server's. */
const ready = ({ management }, ...flags) => cli(['ready', '--management', management, ...flags]);
const verdict = async (...args) => {
  const { stdout, stderr } = await ready(...args);
  return (stdout + stderr).trim();
};

async function started(flags, properties = {}) {
  const frontend = await frontendFolder(properties);
  const args = ['start', '--ncs', '--python', PYTHON, '--model-store', store, ...flags];
  return { ...frontend, server: startServer(args, { cwd: frontend.dir, env: frontend.env }) };
}

test('with tokens on, ready names a loading, a broken, a junk and a missing model', async () => {
  const names = ['good', 'loading', 'broken', 'junk', 'absent'];
  const frontend = await started(['--models', ...names.map((name) => `${name}.mar`)]);
  expect((await ready(frontend)).code).toBe(1);
  const faults = (...stuck) =>
    [
      'error: absent.mar is not registered',
      ...stuck.map((name) => `${name} 1.0 has no worker that has loaded it`),
    ].join('\n');
  const soon = () => expect.poll(() => verdict(frontend), { timeout: 60_000, interval: 300 });
  await soon().toBe(faults('broken', 'junk', 'loading'));
  writeFileSync(gate, '');
  await soon().toBe(faults('broken', 'junk'));
  await (await frontend.server).stop();
});

test('for a stock server, it takes the names and the key file, and renews an expired key', async () => {
  const server = await startStock(store, {
    models: ['good.mar'],
    hasTokens: true,
    properties: { token_expiration_min: 0.25 },
  });
  const keyFile = join(server.dir, 'key_file.json');
  const key = () => JSON.parse(readFileSync(keyFile, 'utf8')).management;
  expect(await verdict(server)).toContain('Token Authorization failed');
  expect(await verdict(server, '--key-file', keyFile, '--models', 'good', 'other')).toBe(
    'error: other is not registered',
  );
  await sleep(Date.parse(key()['expiration time']) - Date.now() + 100);
  expect(await ready(server, '--key-file', keyFile)).toMatchObject({ code: 0, stdout: 'Ready\n' });
  await server.stop();
});

test('stopping one of two servers under load loses no request, and no stream', async () => {
  const both = await Promise.all(
    [0, 1].map(() => started(['--dt', '--models', 'good.mar', 'stream.mar'])),
  );
  const [going] = await Promise.all(both.map(({ server }) => server));
  expect(await Promise.all(both.map((one) => verdict(one)))).toEqual(['Ready', 'Ready']);

  let [targets, isOver] = [both, false];
  const probe = async () => {
    while ((await ready(both[0])).code === 0) await sleep(200);
    targets = [both[1]];
  };
  const answers = [];
  const client = async (model, body) => {
    for (let turn = 0; !isOver; turn++) {
      const { inference } = targets[turn % targets.length];
      const call = postJson(`${inference}/predictions/${model}`, body);
      answers.push(await call.then((response) => response.text()).catch(String));
    }
  };
  const load = [probe(), client('good', 7), client('good', 7), client('stream', 30)];
  await sleep(1000);
  const since = performance.now();
  expect(await going.stop('SIGTERM')).toBe(0);
  const took = performance.now() - since;
  isOver = true;
  await Promise.all(load);
  expect(new Set(answers)).toEqual(new Set(['7', 'x'.repeat(30)]));
  expect(took).toBeLessThan(20_000);
  await (await both[1].server).stop();
});

test("with all, a volume's lost+found does not keep the server unready", async () => {
  const own = folderWith({ 'good.mar': { copy: join(store, 'good.mar') }, 'lost+found/.keep': '' });
  const frontend = await started(['--model-store', own, '--dt', '--models', 'all']);
  await expect.poll(() => verdict(frontend), { timeout: 60_000, interval: 300 }).toBe('Ready');
  await (await frontend.server).stop();
});

test('a client that never finishes is waited for only as long as the grace period', async () => {
  const frontend = await started(['--dt', '--grace-period', '2', '--models', 'stream.mar']);
  const server = await frontend.server;
  const response = await postJson(`${frontend.inference}/predictions/stream`, 1000);
  const since = performance.now();
  const exit = server.stop('SIGTERM');
  expect(await verdict(frontend)).toBe('error: The server is stopping');
  await expect(response.text()).rejects.toThrow();
  expect(performance.now() - since).toBeGreaterThan(2000);
  expect(await exit).toBe(0);
  // The stream would last 100 s, and the frontend takes some seconds to stop.
  expect(performance.now() - since).toBeLessThan(24_000);
});
