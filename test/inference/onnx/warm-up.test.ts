import { expect, test } from 'vitest';
import { modelDir, readFixture } from '../../support/files.js';
import { rest, serve } from '../../support/worker.js';

/** The model's tokenizer, in which the warm-up's first word has an id that the model lacks. */
function tokenizerWithUnknownId(model, word) {
  const tokenizer = readFixture(`models/${model}/tokenizer.json`);
  const [special] = tokenizer.added_tokens;
  const id = Math.max(...Object.values<number>(tokenizer.model.vocab)) + 1;
  tokenizer.added_tokens.push({ ...special, id, content: word, special: false });
  return JSON.stringify(tokenizer);
}

test.each([
  ['feature_extraction', true, 'encoder', 'Hello'],
  ['feature_extraction', false, 'encoder', 'Hello'],
  ['text_generation', true, 'generator', 'Hi'],
  ['text_generation', false, 'generator', 'Hi'],
])(
  '%s loads though it refuses the warm-up, with warmup: %s',
  async (handler, warmup, from, word) => {
    const files = { 'tokenizer.json': tokenizerWithUnknownId(from, word) };
    const worker = await serve(modelDir({ from, handler, files, config: { node: { warmup } } }));
    const [{ responses }] = (await worker.frames(rest('a b'))).slice(-1);
    expect(responses[0].status).toBe(200);
    expect(worker.log().includes('not warmed up')).toBe(warmup);
  },
);
