import { expect, onTestFinished, test, vi } from 'vitest';
import { findSource } from '../../../src/tools/export/source.js';
import { filesIn, mockHub } from '../../support/hub.js';

const modules = ['Transformer', 'Dense', 'Dense'].map((name, index) => ({
  type: `sentence_transformers.models.${name}`,
  path: index === 0 ? '' : `${index}_${name}`,
}));
const SETTINGS = { 'config.json': '{}', 'modules.json': JSON.stringify(modules), 'vocab.txt': 'a' };
const WEIGHTS = {
  'model-00001-of-00002.safetensors': 'one',
  'model-00002-of-00002.safetensors': 'two',
  '1_Dense/model.safetensors': 'three',
  '2_Dense/pytorch_model.bin': 'four',
};
const SPARE = { 'pytorch_model.bin': '5', '1_Dense/pytorch_model.bin': '6', 'tf_model.h5': '7' };

async function checkpointAt(address, repositories) {
  const { env, fetched } = await mockHub(repositories);
  for (const [name, value] of Object.entries<string>(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { checkpoint: (await findSource(address, {})).hub, fetched };
}

test("Python is given a revision's settings, and one form of each of its weights", async () => {
  const { checkpoint } = await checkpointAt('org/name@v2', {
    'org/name': SETTINGS,
    'org/name@v2': { ...SPARE, ...SETTINGS, ...WEIGHTS },
  });
  await checkpoint.fetch();
  const texts = Object.entries(filesIn(checkpoint.dir)).map(([name, all]) => [name, String(all)]);
  expect(Object.fromEntries(texts)).toEqual({ ...SETTINGS, ...WEIGHTS });
});

test('a checkpoint that is refused for its settings costs no weights', async () => {
  const { checkpoint, fetched } = await checkpointAt('org/name', {
    'org/name': { ...WEIGHTS, ...SETTINGS },
  });
  await expect(checkpoint.fetch(() => Promise.reject(new Error('No')))).rejects.toThrow('No');
  expect(fetched).toEqual(Object.keys(SETTINGS));
});
