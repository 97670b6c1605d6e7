// The package as its users get it: installed outside the checkout, and inside a standalone archive.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { extractModel } from '../../src/tools/models/archive/extract.js';
import { cli, outputOf, pack, postJson } from '../support/command.js';
import { fixture, folderWith, modelDir, ROOT } from '../support/files.js';
import { answerIn, answerUnder, runWithTorchServe, shellBlock } from '../support/readme.js';
import { frontendFolder, PYTHON, PYTHON_BIN, startStock } from '../support/torchserve.js';

const example = (name) => join(ROOT, 'examples', name);

describe("installed by the README's line", () => {
  const prefix = folderWith();
  const env = { npm_config_prefix: prefix, PATH: `${prefix}/bin:${process.env.PATH}` };
  const shell = (script, cwd) => outputOf('sh', ['-ec', script], { cwd, env });
  let clone;

  beforeAll(async () => {
    // What is committed, so that no file of this checkout can make up for a missing one.
    clone = join(folderWith(), 'clone');
    await outputOf('git', ['clone', '-q', ROOT, clone]);
    await shell(shellBlock('npm install -g'), clone);
  });

  test('it ships only what it runs', () => {
    expect(readdirSync(join(prefix, 'lib/node_modules/torchserve-node')).sort()).toEqual([
      'LICENSE',
      'README.md',
      'dist',
      'node_modules',
      'package.json',
    ]);
  });

  test('it serves a model', async () => {
    expect(
      await shell(
        `torchserve-node predict ${example('digits')} ${example('digits/sample.png')}`,
        folderWith(),
      ),
    ).toContain('"digit": 7');
  });

  test('a new project passes its type check and its test, and its archive serves on stock TorchServe', async () => {
    const cwd = folderWith();
    // The one line that does not return has tests of its own.
    expect(
      await shell(shellBlock('torchserve-node init').replace(/^.*--watch.*$/m, ''), cwd),
    ).toMatch(/2 passed/);
    const output = await runWithTorchServe(
      shellBlock('--models words.mar'),
      await frontendFolder(),
      {
        cwd: join(cwd, 'words'),
        env: { PATH: `${env.PATH}:${PYTHON_BIN}`, TORCHSERVE_NODE: '' },
      },
    );
    expect(answerIn(output)).toEqual(answerUnder('--models words.mar'));
  });
});

test('standalone archives serve with no Node on PATH, each with only the libraries that it needs', async () => {
  const [store, bin] = [folderWith(), folderWith()];
  const librariesOf = async (model) => {
    const dir = await extractModel(
      await pack([model, '--standalone', '--export-path', store]),
      folderWith(),
    );
    return readdirSync(join(dir, 'torchserve-node-runtime/node_modules')).filter((name) =>
      ['onnxruntime-node', 'sharp', 'tokenizers'].includes(name),
    );
  };
  expect(await librariesOf(example('function'))).toEqual([]);
  expect(await librariesOf(example('digits'))).toEqual(['onnxruntime-node', 'sharp']);
  expect(await librariesOf(fixture('models/encoder'))).toEqual(['onnxruntime-node', 'tokenizers']);

  symlinkSync((await outputOf('sh', ['-c', 'command -v java'])).trim(), join(bin, 'java'));
  const server = await startStock(store, { env: { PATH: bin, TORCHSERVE_NODE: '' } });
  const call = async (model, body, headers = {}) =>
    (
      await fetch(`${server.inference}/predictions/${model}`, { method: 'POST', body, headers })
    ).text();
  expect(
    await call('function', Buffer.from('a26869', 'hex'), { 'content-type': 'application/msgpack' }),
  ).toBe('HI');
  expect(await call('digits', readFileSync(example('digits/sample.png')))).toContain('"digit": 7');
  expect(JSON.parse(await call('encoder', 'hello'))).toHaveLength(8);
  await server.stop();
});

test('standalone archives carry the decoders of sound, the CSV parser, Jinja and XGrammar', async () => {
  const [store, bin] = [folderWith(), folderWith()];
  const files = {
    './': { copy: fixture('packed/tokenizer') },
    'chat_template.jinja': '{{ messages[0].content }}',
  };
  const models = {
    speech: fixture('released/speech-1/whisper'),
    table: modelDir({ from: 'affine', handler: 'base_handler' }),
    chat: modelDir({ from: '../packed/llama', handler: 'text_generation', files }),
    picture: fixture('released/image-embedding-1/dino'),
  };
  for (const [name, dir] of Object.entries(models)) {
    const flags = ['--model-name', name, '--archive-format', 'zip-store'];
    await pack([dir, ...flags, '--standalone', '--export-path', store]);
  }
  symlinkSync((await outputOf('sh', ['-c', 'command -v java'])).trim(), join(bin, 'java'));
  const server = await startStock(store, { env: { PATH: bin, TORCHSERVE_NODE: '' } });
  const call = async (path, body) =>
    (await fetch(`${server.inference}/predictions/${path}`, { method: 'POST', body })).json();

  for (const name of readdirSync(fixture('audio')).filter((file) => !file.endsWith('.m4a')))
    expect(await call('speech', readFileSync(fixture(`audio/${name}`))), name).toEqual({
      text: expect.any(String),
    });
  expect(await call('table', 'f0,f1\n1,2\n')).toEqual({ y: [[7, 10]] });
  const chat = {
    messages: [{ role: 'user', content: 'a' }],
    response_format: { type: 'json_schema', json_schema: { schema: { const: 7 } } },
  };
  expect(await call('chat/1.0/v1/chat/completions', JSON.stringify(chat))).toMatchObject({
    choices: [{ message: { content: '7' } }],
  });
  expect(
    Math.hypot(...(await call('picture', readFileSync(fixture('images/wide.jpg'))))),
  ).toBeCloseTo(1);
  await server.stop();
});

test('the workflow and the stateful example run on stock TorchServe', async () => {
  const store = folderWith();
  for (const name of ['digits', 'stateful']) await pack([example(name), '--export-path', store]);
  await pack(
    [
      '--workflow',
      '--workflow-name',
      'spelling',
      '--spec-file',
      'workflow.yaml',
      '--handler',
      'nodes.ts',
      '--export-path',
      store,
    ],
    { cwd: example('workflow') },
  );
  const server = await startStock(store, { models: ['stateful.mar'] });
  await fetch(`${server.management}/workflows?url=spelling.war`, { method: 'POST' });
  expect(
    JSON.parse(
      await outputOf('curl', [
        '-s',
        `${server.inference}/wfpredict/spelling`,
        '-T',
        example('digits/sample.png'),
      ]),
    ),
  ).toEqual({ word: 'seven' });

  const first = await postJson(`${server.inference}/predictions/stateful`, 5);
  const headers = { ts_request_sequence_id: first.headers.get('ts_request_sequence_id') };
  expect(
    await (await postJson(`${server.inference}/predictions/stateful`, 2, { headers })).json(),
  ).toEqual({ total: 7 });
  await server.stop();
});

test("predict --connect speaks to Python's worker", async () => {
  const dir = folderWith({ 'probe.py': { copy: fixture('handlers/probe.py') } });
  const home = join(
    PYTHON_BIN,
    '../lib',
    readdirSync(join(PYTHON_BIN, '../lib')).find((name) =>
      existsSync(join(PYTHON_BIN, '../lib', name, 'site-packages/ts')),
    ),
    'site-packages/ts',
  );
  const socket = join(dir, 'worker.9000');
  const worker = spawn(
    PYTHON,
    [
      join(home, 'model_service_worker.py'),
      '--sock-type',
      'unix',
      '--sock-name',
      socket,
      '--metrics-config',
      join(home, 'configs/metrics.yaml'),
    ],
    { env: { ...process.env, PYTHONPATH: dir } },
  );
  onTestFinished(() => void worker.kill('SIGKILL'));
  for (let output = ''; !output.includes('Torch worker started.');)
    output += await once(worker.stdout, 'data');
  writeFileSync(join(dir, 'a.json'), '{"a": 1}');
  const { stdout } = await cli([
    'predict',
    dir,
    join(dir, 'a.json'),
    '--connect',
    socket,
    '--handler',
    'probe.py',
  ]);
  expect(JSON.parse(stdout)).toEqual({ body: { type: 'dict', value: { a: 1 } } });
});
