// What the tools make of a packed graph, without Python.

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { InferenceSession, Tensor } from 'onnxruntime-node';
import { expect, onTestFinished, test, vi } from 'vitest';
import { getsPackedGraph } from '../../../src/tools/export/packed-models.js';
import { findSource } from '../../../src/tools/export/source.js';
import { taskNamed } from '../../../src/tools/export/tasks.js';
import { cli, pack } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';
import { staggeredAnswers } from '../../support/generation.js';
import { mockHub } from '../../support/hub.js';
import { PACKED, pythonIds, servePacked } from '../../support/packed.js';

/** A model's files by name, with no manifest or config to say what it is. */
const filesOf = (type) =>
  Object.fromEntries(
    [type, 'tokenizer'].flatMap((folder) =>
      readdirSync(fixture(`packed/${folder}`))
        .filter((name) => !['MAR-INF', 'model-config.yaml'].includes(name))
        .map((name) => [name, readFileSync(fixture(`packed/${folder}/${name}`))]),
    ),
  );

const requestOf = ({ inputs, parameters }) => ({
  inputs,
  parameters: { ...parameters, return_tensors: true },
});

async function expectPythonIds(type, model, env = {}) {
  const one = PACKED[type].cases[1];
  const cwd = folderWith({ 'in.json': JSON.stringify(requestOf(one)) });
  const { stdout, stderr } = await cli(['predict', model, 'in.json'], { cwd, env });
  expect(JSON.parse(stdout || 'null'), stderr).toEqual(pythonIds(one));
}

const hubWith = async (files) => (await mockHub({ 'org/name': files })).env;

test.each(['qwen3', 't5'])('model.onnx of %s is packed with all that it needs', async (type) => {
  const cwd = folderWith(filesOf(type));
  await pack(['model.onnx', '--model-name', 'm'], { cwd });
  await expectPythonIds(type, join(cwd, 'm.mar'));
});

test('a zipped version of a bundle serves it', async () => {
  const cwd = folderWith(filesOf('bart'));
  const out = folderWith();
  await cli(['export', '.', '--out', out, '--project', 'p', '--name', 'm', '--zip'], { cwd });
  await expectPythonIds('bart', join(out, 'p/m'));
});

test('its encoder is fetched from the hub too', async () => {
  await expectPythonIds('t5', 'hf:org/name', await hubWith(filesOf('t5')));
});

test.each(['qwen3', 't5'])('%s gives the same tokens with node.mapWeights', async (type) => {
  const { cases } = PACKED[type];
  const worker = await servePacked(type, { mapWeights: true });
  expect(await staggeredAnswers(worker, cases.map(requestOf), 0)).toEqual(cases.map(pythonIds));
});

test('an empty cache is an error, and does not kill the process', async () => {
  const session = await InferenceSession.create(fixture('packed/llama/model.onnx'));
  const zero = new Tensor('int64', [0n], [1]);
  const feeds = {
    ...Object.fromEntries(
      session.inputNames.map((name) => [name, new Tensor('float32', [], [0, 2, 8])]),
    ),
    ...{ input_ids: zero, position_ids: zero, wanted: zero },
    distances: new Tensor('int32', [0], [1, 1]),
  };
  await expect(session.run(feeds, { logSeverityLevel: 4 })).rejects.toThrow(/needs a row/);
});

test('triton export names the flag that gives a graph for Triton', async () => {
  const out = folderWith();
  const { code, stderr } = await cli(['triton', 'export', fixture('packed/t5'), '--out', out]);
  expect(stderr).toMatch(/^error: .* packed generator graph.*--graph optimum/m);
  expect([code, readdirSync(out)]).toEqual([1, []]);
});

test('every type that the builder wrote is known to get the graph', () => {
  expect(
    Object.keys(PACKED).filter((type) => !getsPackedGraph(fixture(`packed/${type}`), undefined)),
  ).toEqual([]);
});

const WEIGHTS = { 'model.safetensors': '' };
const OTHER = { 'config.json': '{"architectures": ["OPTForCausalLM"]}' };

test.each([
  ['a checkpoint too', WEIGHTS, {}, 'checkpoint'],
  ['no checkpoint', {}, {}, 'onnx'],
  ['another architecture', { ...WEIGHTS, ...OTHER }, {}, 'onnx'],
  [
    'another architecture, and --graph',
    { ...WEIGHTS, ...OTHER },
    { graph: 'optimum' },
    'checkpoint',
  ],
  ['sentence modules', { ...WEIGHTS, 'modules.json': '[]' }, {}, 'onnx'],
  ['--task base_handler', WEIGHTS, { task: taskNamed('base_handler') }, 'onnx'],
  ["a bundle's own handler", WEIGHTS, { handler: 'mine.ts' }, 'onnx'],
])(
  'of a hub model with ONNX weights and %s, export chooses its source',
  async (_, more, options, kind) => {
    const env = await hubWith({ ...filesOf('llama'), ...more });
    for (const [name, value] of Object.entries<string>(env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect((await findSource('org/name', options)).kind).toBe(kind);
  },
);

test('--graph is refused where there is no checkpoint to export', async () => {
  const env = await hubWith(filesOf('llama'));
  const args = ['export', 'org/name', '--out', 'out', '--graph', 'optimum'];
  const { code, stderr } = await cli(args, { cwd: folderWith(), env });
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/--graph is for a generator's checkpoint/),
  ]);
});
