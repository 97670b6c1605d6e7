import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postJson, startDev } from '../../support/command.js';
import { folderWith } from '../../support/files.js';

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
