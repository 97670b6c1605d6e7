// `@<revision>` and `:<file>`.

import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { cli } from '../../../support/command.js';
import { fixture, folderWith } from '../../../support/files.js';
import { filesIn, mockHub } from '../../../support/hub.js';
import { AFFINE, ANSWER, expectAnswer, expectRefusal, scaled } from './affine.js';

describe('a revision', () => {
  test.each(['v2', 'refs/pr/1'])('%s is served beside main, offline too', async (revision) => {
    const { env } = await mockHub({ 'org/name': scaled(1), [`org/name@${revision}`]: scaled(2) });
    for (const HF_HUB_OFFLINE of ['0', '1']) {
      await expectAnswer(ANSWER, { ...env, HF_HUB_OFFLINE });
      await expectAnswer([8, 12], { ...env, HF_HUB_OFFLINE }, `hf:org/name@${revision}`);
    }
  });

  test('that is a cached commit needs no request', async () => {
    const hub = await mockHub({ 'org/name': scaled(1), 'org/name@old': scaled(3) });
    const model = `hf:org/name@${hub.commit('org/name@old')}`;
    await expectAnswer([12, 18], hub.env, model);
    hub.requests.length = 0;
    await expectAnswer([12, 18], hub.env, model);
    expect(hub.requests).toEqual([]);
  });

  test('that is a commit is not swapped by a mirror for its main', async () => {
    const hub = await mockHub({ 'org/name': scaled(1) });
    hub.fail(/revision/, (response) => response.end(JSON.stringify({ sha: hub.commit() })));
    await expectRefusal(/The hub gave the commit/, hub.env, `hf:org/name@${'a'.repeat(40)}`);
  });
});

describe('an ONNX file', () => {
  const { 'onnx/model.onnx': graph, ...data } = scaled(2);
  const VARIANTS = { 'onnx/model_fp32.onnx': AFFINE, 'onnx/model_q4.onnx': graph, ...data };

  /** The files of the model directory that `pack` writes. */
  async function packed(files, name) {
    const [{ env }, cwd] = [await mockHub({ 'org/name': files }), folderWith()];
    const args = ['pack', `hf:org/name:${name}`, '--archive-format', 'no-archive'];
    const { code, stderr } = await cli(args, { cwd, env });
    expect(code, stderr).toBe(0);
    return { stderr, files: filesIn(join(cwd, 'name')) };
  }

  test.each([':onnx/model_q4.onnx', '@main:model_q4.onnx'])('is chosen by %s', async (choice) => {
    const hub = await mockHub({ 'org/name': { ...VARIANTS, 'onnx/model.onnx': AFFINE } });
    await expectAnswer([8, 12], hub.env, `hf:org/name${choice}`);
    expect(hub.fetched).toEqual(['onnx/model_q4.onnx', 'onnx/weights.dat']);
    await expectRefusal(/lacks onnx\/model.onnx/, { ...hub.env, HF_HUB_OFFLINE: '1' });
  });

  test('is chosen for export too', async () => {
    const { env } = await mockHub({ 'org/name': { ...VARIANTS, 'onnx/model.onnx': AFFINE } });
    const out = join(folderWith(), 'out');
    await cli(['export', 'org/name:model_q4.onnx', '--out', out, '--no-verify'], { env });
    await expectAnswer([8, 12], {}, out);
  });

  test.each(['', ':model_q8.onnx'])(
    'is not guessed for "%s", and all are listed',
    async (choice) => {
      const { env } = await mockHub({ 'org/name': VARIANTS });
      await expectRefusal(
        'It has onnx/model_fp32.onnx, onnx/model_q4.onnx.',
        env,
        `hf:org/name${choice}`,
      );
    },
  );

  test.each([
    ['small/onnx/model.onnx', 'small'],
    ['small/int8/model.onnx', 'small'],
    ['plain/model.onnx', 'top'],
  ])("%s gets the config of its own folder, %s, and no other's", async (name, home) => {
    const top = { 'config.json': '{"of": "top"}', 'index_to_name.json': '{"0": "a", "1": "b"}' };
    const { files, stderr } = await packed(
      { ...top, 'small/config.json': '{"of": "small"}', [name]: AFFINE },
      name,
    );
    expect(JSON.parse(files['config.json'].toString())).toEqual({ of: home });
    expect('index_to_name.json' in files).toBe(home === 'top');
    expect(stderr.includes("without the repository's index_to_name.json")).toBe(home !== 'top');
  });

  describe('that is a decoder', () => {
    const bart = filesIn(fixture('models/bart'));
    const files = {
      ...bart,
      'encoder_model.onnx': AFFINE,
      'encoder_model_q8.onnx': bart['encoder_model.onnx'],
      'decoder_model_merged_q8.onnx': bart['decoder_model_merged.onnx'],
      'decoder_with_past_model.onnx': AFFINE,
    };

    test('gets the encoder of its own variant', async () => {
      const model = (await packed(files, 'decoder_model_merged_q8.onnx')).files;
      expect(model['onnx/encoder_model.onnx'].equals(bart['encoder_model.onnx'])).toBe(true);
    });

    test('for later steps alone is refused', async () => {
      const { env } = await mockHub({ 'org/name': files });
      await expectRefusal(
        /Choose a merged decoder/,
        env,
        'hf:org/name:decoder_with_past_model.onnx',
      );
    });
  });
});

test.each(['hf:name', 'hf:org/name@', 'hf:org/name@../x', 'hf:org/name:config.json'])(
  '%s is refused for its form',
  async (model) => {
    const { env } = await mockHub({});
    await expectRefusal(
      'is not of the form hf:<org>/<name>[@<revision>][:<file>.onnx]',
      env,
      model,
    );
  },
);
