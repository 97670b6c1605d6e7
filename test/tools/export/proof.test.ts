// The parts of the proof that need no Python. test/real-models has the rest.

import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { readModelConfigFile } from '../../../src/formats/model-dir/model-config.js';
import { acceptSettings } from '../../../src/tools/export/accept-settings.js';
import { toleranceFor } from '../../../src/tools/export/proof/check-answers.js';
import { Evidence } from '../../../src/tools/export/proof/evidence.js';
import { prepareModel } from '../../../src/tools/models/prepare.js';
import { cli, pack } from '../../support/command.js';
import { folderWith, modelDir } from '../../support/files.js';
import { filesIn, mockHub } from '../../support/hub.js';
import { classifier } from '../../support/versions.js';

describe('a hub model with only ONNX weights', () => {
  async function exportFromHub(...flags) {
    const { env } = await mockHub({ 'org/name': filesIn(classifier()) });
    const cwd = folderWith({ 'bad.json': '{"inputs": "Fine.", "parameters": {"top": 1}}' });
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

test('scores that are all near zero are held to a tolerance far below them', () => {
  const answer = [{ score: 4e-5, token: 30000 }];
  expect(toleranceFor([{ answer }], new Evidence())).toBeLessThan(4e-8);
});
