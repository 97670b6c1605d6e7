// The parts of the proof that need no Python. test/real-models has the rest.

import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { readModelConfigFile } from '../../../src/formats/model-dir/model-config.js';
import { acceptSettings } from '../../../src/tools/export/accept-settings.js';
import { askPipeline } from '../../../src/tools/export/proof/ask-pipeline.js';
import { toleranceFor } from '../../../src/tools/export/proof/check-answers.js';
import { checkCacheTogether } from '../../../src/tools/export/proof/check-outputs.js';
import { Evidence } from '../../../src/tools/export/proof/evidence.js';
import { jsonSample } from '../../../src/tools/export/proof/requests.js';
import { prepareModel } from '../../../src/tools/models/prepare.js';
import { cli, pack } from '../../support/command.js';
import { folderWith, modelDir } from '../../support/files.js';
import { classifier } from '../../support/versions.js';

describe('a hub model with only ONNX weights', () => {
  async function exportFromHub(...flags) {
    const source = classifier();
    const siblings = readdirSync(source).map((rfilename) => ({ rfilename }));
    const hub = createServer(({ url }, response) =>
      response.end(
        url.startsWith('/api/')
          ? JSON.stringify({ sha: 'abc', siblings })
          : readFileSync(join(source, url.split('/abc/')[1])),
      ),
    );
    await once(hub.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void hub.close());
    const cwd = folderWith({ 'bad.json': '{"inputs": "Fine.", "parameters": {"top": 1}}' });
    const env = {
      HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}`,
      TORCHSERVE_NODE_CACHE: folderWith(),
    };
    const result = await cli(['export', 'org/name', '--out', 'out', ...flags], { cwd, env });
    return { ...result, written: readdirSync(cwd).includes('out') };
  }

  test('is tried alone and in batches, and is not said to give the answers of Python', async () => {
    const { stdout, written } = await exportFromHub();
    expect(stdout).toMatch(/^Partly verified\n.*12 requests, the same alone and in batches/m);
    expect(stdout).toContain('nothing was compared with Python');
    expect(written).toBe(true);
  });

  test('is not written if it fails on a sample', async () => {
    expect(await exportFromHub('--samples', 'bad.json')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/bad.json: the worker answers 400/),
      written: false,
    });
  });
});

describe('a processor class that is not known', () => {
  const task = taskOfHandler('image_classifier');
  const modelWith = (config, more = {}) =>
    prepareModel(
      modelDir({
        from: 'classifier',
        handler: task.handler,
        config,
        files: {
          'preprocessor_config.json': JSON.stringify({
            image_processor_type: 'NovelImageProcessor',
            ...more,
          }),
        },
      }),
    );

  test.each([
    ['# Mine.\nbatchSize: 2'],
    ['batchSize: 2\nnode:\n  threads: 1\n'],
    ['{batchSize: 2}'],
  ])(
    'is accepted in the config %j where pixels are compared, and then pack takes it',
    async (config) => {
      const model = await modelWith(config);
      const path = join(model.dir, 'config.yaml');
      const before = readModelConfigFile(path);
      expect(await acceptSettings(model, task, 'inputs too')).toEqual([
        expect.stringMatching(/^NovelImageProcessor .* agreed/),
      ]);
      expect(readModelConfigFile(path)).toEqual({
        ...before,
        node: { ...before.node, acceptUnsupported: ['NovelImageProcessor'] },
      });
      await pack([model.dir], { cwd: folderWith() });
    },
  );

  test('is refused where they are not, and so is a step of its own in any case', async () => {
    await expect(acceptSettings(await modelWith('{}'), task, 'no inputs')).rejects.toThrow(
      /^NovelImageProcessor/,
    );
    await expect(
      acceptSettings(await modelWith('{}', { do_swirl: true }), task, 'inputs too'),
    ).rejects.toThrow(/^do_swirl/);
  });
});

test('a generation is compared up to its first near tie, and the report says so', async () => {
  const task = taskOfHandler('text_generation');
  const ties = { early: 0, late: 3, never: null };
  const python = {
    call: async (method, { input, options } = {}) =>
      method === 'answer'
        ? {
            result: options.max_new_tokens,
            raw: [],
            steps: { firstTie: ties[input] < options.max_new_tokens ? ties[input] : null },
          }
        : { name: 'Python' },
  };
  const samples = Object.keys(ties).map((inputs) =>
    jsonSample(inputs, {
      inputs,
      parameters: { max_new_tokens: 9, min_new_tokens: 9, do_sample: true },
    }),
  );
  const asked = { task, proof: await task.proof(), graph: '', handler: {} };
  const { cases, notes } = await askPipeline(python, asked, samples);
  const greedy = { do_sample: false, num_beams: 1 };
  expect(cases.map(({ sample, answer }) => [JSON.parse(sample.body), answer])).toEqual([
    [{ inputs: 'late', parameters: { ...greedy, max_new_tokens: 3, min_new_tokens: 3 } }, 3],
    [{ inputs: 'never', parameters: { ...greedy, max_new_tokens: 9, min_new_tokens: 9 } }, 9],
  ]);
  expect(notes).toEqual([expect.stringContaining('early after 0, late after 3')]);
});

test.each([
  [0, []],
  [0.1, [{ stage: 'cache', detail: expect.stringMatching(/^in a batch, the logits of step 2/) }]],
])('a cache that is off by %d in a batch alone gives the faults %j', (error, faults) => {
  const steps = {
    tokens: [0, 0],
    logits: [
      [5, 1],
      [6, 2],
    ],
    tolerance: 0.01,
  };
  const rows = [
    [9, 9],
    [5, 1],
    [6, 2 + error],
  ].map((logits) => ({ logits }));
  const evidence = new Evidence();
  checkCacheTogether([{ sample: { name: 'a' }, calls: [{ steps }] }], [{ steps: rows }], evidence);
  expect(evidence.faults).toMatchObject(faults);
});

test('scores that are all near zero are held to a tolerance far below them', () => {
  const answer = [{ score: 4e-5, token: 30000 }];
  expect(toleranceFor([{ answer }], new Evidence())).toBeLessThan(4e-8);
});
