import { expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../../support/files.js';
import { rest, serve, startWorker } from '../../support/worker.js';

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

test.each([
  ['fill_mask', 'text-classification', {}, 'gives scores of [batch, tokens, vocabulary]'],
  ['fill_mask', 'encoder', {}, 'this one gives "last_hidden_state"'],
  ['token_classification', 'question-answering', {}, 'gives scores of [batch, tokens, labels]'],
  ['token_classification', 'encoder', {}, 'this one gives "last_hidden_state"'],
  ['fill_mask', 'fill-mask', { top_k: 20_000 }, 'top_k times the number of masks'],
  ['question_answering', 'question-answering', { doc_stride: 500, max_seq_len: 8 }, 'handler:'],
])(
  '%s on the model %s with %j fails the load even with no warm-up',
  async (handler, from, settings, cause) => {
    const files = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
    const config = { handler: settings, node: { warmup: false } };
    const { loaded } = await startWorker(modelDir({ from, handler, files, config }));
    expect(loaded.message).toContain(cause);
  },
);
