import { beforeAll, expect, test } from 'vitest';
import { pack, postJson } from '../support/command.js';
import { fixture, fixtureModel, folderWith } from '../support/files.js';
import { archiver, startStock } from '../support/torchserve.js';

const NODES = `import { defineHandler } from 'torchserve-node';
  export const before = defineHandler({ inference: (batch) => batch });
  export const merge = (data) => data?.map((row) => ({ node: String(row.node), python: JSON.parse(row.python).body.type }));`;
const spec = (models, dag) => JSON.stringify({ models: { 'retry-attempts': 0, ...models }, dag });
const SPECS = {
  parallel: spec(
    { node: { url: 'single.mar' }, python: { url: 'probe.mar' } },
    { before: ['node', 'python'], node: ['merge'], python: ['merge'] },
  ),
  chain: spec({ node: { url: 'stream.mar' }, python: { url: 'probe.mar' } }, { node: ['python'] }),
  overlapping: spec({ node: { url: 'overlapping.mar' } }, { before: ['node'] }),
  stepped: spec({ node: { url: 'stepper.mar' } }, { before: ['node'] }),
};

let server;
const call = (workflow, body, init = {}) =>
  postJson(`${server.inference}/wfpredict/${workflow}`, body, init);

beforeAll(async () => {
  const store = folderWith();
  await archiver(store, 'probe', ['--handler', fixture('handlers/probe.py')]);
  await pack([fixtureModel('scripted.ts:single', undefined, 'single'), '--export-path', store]);
  await pack([fixtureModel('scripted.ts:stream', undefined, 'stream'), '--export-path', store]);
  await pack([
    fixtureModel('scripted.ts:Stepper', { continuousBatching: true }, 'stepper'),
    '--export-path',
    store,
  ]);
  await pack([
    fixtureModel('scripted.ts:stream', { asyncCommunication: true }, 'overlapping'),
    '--export-path',
    store,
  ]);
  server = await startStock(store, { models: ['single.mar'] });

  for (const [name, yaml] of Object.entries(SPECS)) {
    const cwd = folderWith({ 'nodes.ts': NODES, 'spec.yaml': yaml });
    const handler = name === 'chain' ? [] : ['--handler', 'nodes.ts'];
    await pack(
      [
        '--workflow',
        '--workflow-name',
        name,
        '--spec-file',
        'spec.yaml',
        ...handler,
        '--export-path',
        store,
      ],
      { cwd },
    );
    const response = await fetch(`${server.management}/workflows?url=${name}.war`, {
      method: 'POST',
    });
    expect(await response.text()).toContain('registered');
  }
});

test('TypeScript functions surround a Node and a Python model that run in parallel', async () => {
  // The client's Accept header reaches every node, and must not turn their JSON into MessagePack.
  const response = await call(
    'parallel',
    { echo: 'hello' },
    { headers: { accept: 'application/msgpack' } },
  );
  expect(await response.json()).toEqual({ node: 'hello', python: 'bytes' });
});

test.each([[[]], [['a']], [['a', 'b', 'c']]])(
  'a stream of %j reaches the next node whole',
  async (chunks) => {
    expect((await (await call('chain', { chunks })).json()).body.hex).toBe(
      Buffer.from(chunks.join('')).toString('hex'),
    );
  },
);

test.each(['stepped', 'overlapping'])(
  'the %s model gives a workflow one result',
  async (workflow) => {
    expect(await (await call(workflow, { chunks: ['a', 'b', 'c'] })).text()).toBe('abc');
  },
);

test.each([
  ['parallel', [], { echo: 'x' }],
  ['parallel', { status: 404 }, { echo: 'x' }],
  ['parallel', { size: 6_553_501 }, { echo: 'x' }],
  ['chain', { chunks: ['a'], fail: 'midway' }, { chunks: [] }],
])(
  '%s fails for %j instead of passing an error on, and then serves again',
  async (workflow, bad, good) => {
    expect([(await call(workflow, bad)).status, (await call(workflow, good)).status]).toEqual([
      500, 200,
    ]);
  },
);
