import { once } from 'node:events';
import { existsSync, lstatSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postJson, startDev } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';

const HANDLER = `import { setTimeout as sleep } from 'node:timers/promises'; import { version } from './lib/version.js';
  export const handle = async (data) => data && sleep(30, data.map(() => version));`;
const versionOf = (name) => `export const version: string = '${name}';`;

async function watching(flags = []) {
  const dir = folderWith({ 'handler.ts': HANDLER, 'lib/version.ts': versionOf('one') });
  const server = await startDev([`m=${dir}`, '--watch', ...flags]);
  const call = async () => (await postJson(`${server.url}/predictions/m`, {})).text();
  return { server, call, save: (text) => writeFileSync(join(dir, 'lib/version.ts'), text) };
}

test('a saved file is served without dropping a request', async () => {
  const { call, save } = await watching();
  const answers = [];
  const clients = Array.from({ length: 4 }, async () => {
    while (!answers.includes('two')) answers.push(await call());
  });
  save(versionOf('two'));
  await Promise.all(clients);
  expect([...new Set(answers)]).toEqual(['one', 'two']);
});

test.each([
  ['\nexport const = 1', /Syntax error in lib\/version.ts:2:14/],
  [`${versionOf('x')}\n\nthrow new Error('early');`, /at .*lib\/version\.ts:3/],
])(
  'a broken edit shows its file and line, and the last good version serves on: %#',
  async (text, message) => {
    const { server, call, save } = await watching();
    save(text);
    await expect
      .poll(server.log, { timeout: 10_000 })
      .toContain('The last good version is still serving');
    expect(server.log()).toMatch(message);
    expect(await call()).toBe('one');
    save(versionOf('mended'));
    await expect.poll(call, { timeout: 10_000 }).toBe('mended');
  },
);

test('an edit that hangs while it loads does not keep its fix waiting', async () => {
  const { server, call, save } = await watching();
  save(`${versionOf('x')} await new Promise(() => {});`);
  await expect.poll(server.log, { timeout: 15_000 }).toContain('Still loading');
  save(versionOf('mended'));
  await expect.poll(call, { timeout: 15_000 }).toBe('mended');
});

async function killWorker({ url, log }) {
  const deaths = () => log().split('The worker died').length;
  const before = deaths();
  const [{ workers }] = await (await fetch(`${url}/models/m`)).json();
  process.kill(workers[0].pid, 'SIGKILL');
  await expect.poll(deaths, { timeout: 10_000 }).toBe(before + 1);
}

const logged = (server, text) => expect.poll(server.log, { timeout: 20_000 }).toContain(text);

test('a worker that dies during a broken edit is replaced by the last good version', async () => {
  const root = folderWith({
    'outside.ts': `export const outside = 'outside';`,
    'm/data.txt': 'one',
    'm/model-config.yaml': 'batchSize: 1',
    'm/handler.ts': `import { readFileSync } from 'node:fs'; import { outside } from '../outside.js';
      const text = readFileSync(new URL('data.txt', import.meta.url), 'utf8');
      export const handle = (data) => data && [text + ' ' + outside];`,
  });
  const dir = join(root, 'm');
  const temporary = folderWith();
  const server = await startDev([dir, '--watch'], { env: { TMPDIR: temporary } });
  const call = async () => (await postJson(`${server.url}/predictions/m`, {})).text();
  writeFileSync(join(dir, 'data.txt'), 'two');
  await expect.poll(call, { timeout: 20_000 }).toBe('two outside');

  writeFileSync(join(dir, 'model-config.yaml'), 'batchSize: [');
  writeFileSync(join(dir, 'handler.ts'), 'export const = 1');
  rmSync(join(dir, 'data.txt'));
  await logged(server, 'The last good version is still serving');
  for (let death = 0; death < 2; death++) {
    await killWorker(server);
    expect(await call()).toBe('two outside');
  }
  const copies = () =>
    readdirSync(temporary).filter((name) =>
      existsSync(join(temporary, name, 'handler.last-good.mjs')),
    );
  await expect.poll(copies, { timeout: 10_000 }).toHaveLength(1);
});

test('a worker that dies during an edit that hangs is replaced by the last good version', async () => {
  const { server, call, save } = await watching();
  save(`${versionOf('x')} console.log('hanging'); await new Promise(() => {});`);
  await logged(server, 'hanging');
  await killWorker(server);
  expect(await call()).toBe('one');
});

test.each([
  ['a small model, with its weights', 0, 'weights.dat'],
  ['a model too large to copy, with its code', 300 * 2 ** 20, 'handler.ts'],
])('the last good version is kept of %s', async (_, padding, broken) => {
  const dir = folderWith({
    '.': { copy: fixture('models/affine-external') },
    'handler.ts': `import { BaseHandler } from 'torchserve-node'; export default class extends BaseHandler {}`,
    padding: '',
  });
  truncateSync(join(dir, 'padding'), padding);
  const temporary = folderWith();
  const server = await startDev([`m=${dir}`, '--watch'], { env: { TMPDIR: temporary } });
  writeFileSync(join(dir, broken), '(');
  await logged(server, 'The last good version is still serving');
  await killWorker(server);
  expect(await (await postJson(`${server.url}/predictions/m`, [1, 1])).json()).toEqual([4, 6]);
  const sizes = readdirSync(temporary).map(
    (name) => lstatSync(join(temporary, name, 'padding'), { throwIfNoEntry: false })?.size ?? 0,
  );
  expect(Math.max(...sizes)).toBeLessThan(2 ** 20);
});

test('a request that waits for a replacement is answered by the next version', async () => {
  const { server, call, save } = await watching();
  const marker = join(folderWith(), 'hang');
  save(`${versionOf('two')} import { existsSync } from 'node:fs';
    if (existsSync(${JSON.stringify(marker)})) await new Promise(() => console.log('hanging'));`);
  await expect.poll(call, { timeout: 20_000 }).toBe('two');
  writeFileSync(marker, '');
  await killWorker(server);
  await logged(server, 'hanging');
  const waiting = call();
  const described = async () => (await (await fetch(`${server.url}/models/m`)).json())[0];
  await expect
    .poll(described, { timeout: 10_000 })
    .toMatchObject({ jobQueueStatus: { pendingRequests: 1 } });
  save(versionOf('three'));
  expect(await waiting).toBe('three');
});

test('a debugger can attach to the worker, also after a reload', async () => {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const { save } = await watching(['--inspect', String(port)]);
  const target = () =>
    fetch(`http://127.0.0.1:${port}/json`).then(
      async (response) => (await response.json())[0].id,
      () => undefined,
    );
  await expect.poll(target, { timeout: 10_000 }).toBeDefined();
  const first = await target();
  save(versionOf('two'));
  await expect
    .poll(async () => [first, undefined].includes(await target()), { timeout: 10_000 })
    .toBe(false);
});
