// What `export` does with a source before it needs Python, against a hub of our own.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, folderWith } from '../../support/files.js';
import { mockHub } from '../../support/hub.js';
import { rest, serve } from '../../support/worker.js';

const file = (name) => readFileSync(fixture(`models/${name}`));

/** Runs `export` beside a hub with these repositories. `fetched` has the files that it took. */
async function exportFrom(repositories, ...args) {
  const { env, fetched } = await mockHub(repositories);
  const cwd = folderWith({ 'my-words.json': file('encoder/tokenizer.json'), 'empty/a.txt': '' });
  const result = await cli(['export', '--out', 'out', ...args], { cwd, env });
  return { ...result, fetched, out: join(cwd, 'out') };
}

// The telling keys of each published config.json.
const UNSUPPORTED = {
  whisper: { architectures: ['WhisperForAudioClassification'], num_mel_bins: 80 },
  clip: { architectures: ['CLIPModel'], text_config: {}, vision_config: {} },
  wav2vec2: { architectures: ['Wav2Vec2ForCTC'], conv_dim: [512] },
  'vision-encoder-decoder': {
    architectures: ['VisionEncoderDecoderModel'],
    encoder: { image_size: 384 },
    decoder: {},
  },
  dpt: { architectures: ['DPTForDepthEstimation'], image_size: 384 },
};

test.each(Object.entries(UNSUPPORTED))(
  '%s is refused in one sentence, before its weights are fetched',
  async (type, config) => {
    const weights = type === 'wav2vec2' ? 'model.safetensors' : 'onnx/model.onnx';
    const files = { 'config.json': JSON.stringify({ model_type: type, ...config }), [weights]: '' };
    const { code, stderr, fetched } = await exportFrom({ 'org/name': files }, 'org/name');
    expect(stderr).toMatch(
      new RegExp(
        `^Fetching .*\\nerror: .* type ${type} .* not supported: .*text-generation.*detection.*\\.\n$`,
      ),
    );
    expect([code, fetched]).toEqual([1, ['config.json']]);
  },
);

test.each([
  { architectures: ['WhisperForConditionalGeneration'], num_mel_bins: 80 },
  { architectures: ['Dinov2Model'], image_size: 518 },
])(
  '$architectures.0 is not taken from ONNX weights that its built-in cannot run',
  async (config) => {
    const files = { 'config.json': JSON.stringify(config), 'onnx/model.onnx': '' };
    const { code, stderr, fetched } = await exportFrom({ 'org/name': files }, 'org/name');
    expect(stderr).toMatch(/^error: org\/name has no PyTorch weights.*--task base_handler/m);
    expect([code, fetched]).toEqual([1, ['config.json']]);
  },
);

test("an unsupported model's ONNX weights can still be had, to be served as tensors", async () => {
  const files = {
    'config.json': JSON.stringify({ model_type: 'wav2vec2', ...UNSUPPORTED.wav2vec2 }),
    'model.onnx': file('affine/model.onnx'),
  };
  expect(
    await exportFrom({ 'org/name': files }, 'org/name', '--task', 'base_handler'),
  ).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('with the handler base_handler'),
  });
});

const HUB = {
  'org/bare': {
    'config.json': file('text-classification/config.json'),
    'model.onnx': file('text-classification/model.onnx'),
  },
  'org/words': { 'tokenizer.json': file('encoder/tokenizer.json'), 'model.safetensors': '' },
};

test('a text graph with no tokenizer gets base_handler, which loads, and is told of the flag', async () => {
  const { stdout, stderr, out } = await exportFrom(HUB, 'org/bare');
  expect(stdout).toContain('with the handler base_handler');
  expect(stderr).toMatch(/text_classifier needs a tokenizer.*--tokenizer/);
  await serve(out);
});

test.each(['org/words', 'my-words.json', fixture('models/encoder')])(
  'with --tokenizer %s it gets its text handler',
  async (tokenizer) => {
    const { stdout, out, fetched } = await exportFrom(HUB, 'org/bare', '--tokenizer', tokenizer);
    expect(stdout).toContain('with the handler text_classifier');
    expect(fetched).not.toContain('model.safetensors');
    expect((await (await serve(out)).one(rest('Hello'))).status).toBe(200);
  },
);

test.each([
  [['--task', 'text-classification'], /needs a tokenizer.*--tokenizer/],
  [['--tokenizer', 'absent.json'], /--tokenizer absent.json is not a file, a folder, or a hub id/],
  [['--tokenizer', 'empty'], /--tokenizer empty has none of tokenizer.json/],
])('%j is refused for it', async (flags, message) => {
  const { code, stderr, out } = await exportFrom(HUB, 'org/bare', ...flags);
  expect([code, existsSync(out)]).toEqual([1, false]);
  expect(stderr).toMatch(message);
});

test('a bundle of an ONNX model takes --tokenizer too, and leaves the model as it was', async () => {
  const cwd = folderWith({ bare: { copy: fixture('models/text-classification') } });
  const flags = ['--project', 'shop', '--name', 'mood', '--tokenizer', fixture('models/encoder')];
  expect((await cli(['export', 'bare', '--out', '.', ...flags], { cwd })).code).toBe(0);
  expect((await (await serve(join(cwd, 'shop/mood/1'))).one(rest('Hello'))).status).toBe(200);
  expect(existsSync(join(cwd, 'bare/tokenizer.json'))).toBe(false);
});
