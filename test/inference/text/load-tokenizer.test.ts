import { expect, test } from 'vitest';
import { inspectTokenizer } from '../../../src/inference/text/tokenizer-settings.js';
import { findUnsupported } from '../../../src/formats/model-dir/unsupported.js';
import { fixture, folderWith, readFixture } from '../../support/files.js';
import { tokenizerAnswers, tokenizerIn } from '../../support/tokenizers.js';

const { text, pair, limit, cases } = readFixture('tokenizers/cases.json');

function folderOf({ base, parts = {}, files }) {
  const own =
    base === 'vocab.txt'
      ? { 'vocab.txt': { copy: fixture('tokenizers/vocab.txt') } }
      : {
          'tokenizer.json': JSON.stringify({ ...readFixture(`tokenizers/${base}.json`), ...parts }),
        };
  const others = Object.entries(files).map(([name, json]) => [name, JSON.stringify(json)]);
  return folderWith({ ...own, ...Object.fromEntries(others) });
}
const withConfig = (base, config, files = {}) =>
  folderOf({ base, files: { 'tokenizer_config.json': config, ...files } });
const namesFound = (dir) => findUnsupported([inspectTokenizer], dir, {}).map(({ name }) => name);

test.each(cases.map((one) => [one.base, JSON.stringify({ ...one.files, ...one.parts }), one]))(
  "%s with %s gives Python's tokens, offsets and text",
  async (_base, _files, one) => {
    const dir = folderOf(one);
    const [whole, short] = [await tokenizerIn(dir), await tokenizerIn(dir, { maxLength: limit })];
    expect(await tokenizerAnswers(whole, short, text, pair)).toEqual(one.python);
    expect(namesFound(dir)).toEqual([]);
  },
);

test('a tokenizer.json is read whatever the order of its parts', async () => {
  const [{ base, files, python }] = cases;
  const { normalizer, ...others } = readFixture(`tokenizers/${base}.json`);
  const dir = folderWith({
    'tokenizer.json': JSON.stringify({ ...others, normalizer }),
    'tokenizer_config.json': JSON.stringify(files['tokenizer_config.json']),
  });
  expect((await (await tokenizerIn(dir)).encode(text)).ids.join(' ')).toBe(python.ids);
});

test("a tokenizer.json with no tokenizer_config.json keeps its own casing, not its class's", async () => {
  const files = { 'config.json': { model_type: 'bert' } };
  const tokenizer = await tokenizerIn(folderOf({ base: 'word-piece', files }));
  expect((await tokenizer.tokenize('New')).ids).toEqual([tokenizer.idOf('New')]);
});

test('a token that the model has no embedding for stays ordinary text', async () => {
  const size = Object.keys(readFixture('tokenizers/word-piece.json').model.vocab).length;
  const config = { additional_special_tokens: ['<fits>', '<new>'] };
  const dir = withConfig('word-piece', config, { 'config.json': { vocab_size: size + 1 } });
  const tokenizer = await tokenizerIn(dir);
  const { ids } = await tokenizer.tokenize('<fits><new>');
  expect(ids.map((id) => tokenizer.tokenOf(id))).toEqual(['<fits>', '<', 'new', '>']);
});

test('truncating on the left reads only the end of a huge text, and offsets count from its start', async () => {
  const dir = withConfig('word-piece', { truncation_side: 'left', model_max_length: 8 });
  const tokens = await (await tokenizerIn(dir)).tokenize(`${'🙂 a '.repeat(500_000)}the`);
  expect(tokens.ids.length).toBeLessThan(1000);
  expect(tokens.offsets().at(-1)).toEqual([2_000_000, 2_000_003]);
});

test('of two long texts, the one with more tokens gets the odd place', async () => {
  const tokenizer = await tokenizerIn(withConfig('word-piece', { model_max_length: 12 }));
  // The first is the denser, and the second is the longer.
  const { parts } = await tokenizer.encode('a '.repeat(400), 'the '.repeat(500));
  expect(parts.map(({ length }) => length)).toEqual([4, 5]);
});

test.each([
  [{ model_max_length: 100 }, { max_position_embeddings: 50 }, 50],
  [{ max_len: 20 }, { max_position_embeddings: 50 }, 20],
  [
    { model_max_length: 1e30 },
    { model_type: 'roberta', pad_token_id: 1, max_position_embeddings: 514 },
    512,
  ],
  [{}, { model_type: 'longformer', pad_token_id: 1, max_position_embeddings: 4098 }, 4096],
  [{}, { model_type: 'data2vec-text', pad_token_id: 3, max_position_embeddings: 40 }, 36],
])('the tokenizer config %j and the model %j allow %d tokens', async (config, model, length) => {
  const dir = withConfig('byte-level', config, { 'config.json': model });
  expect((await tokenizerIn(dir)).facts.maxLength).toBe(length);
});

test('a token that every text needs and the vocabulary lacks fails the load by name', async () => {
  const dir = withConfig('byte-level', { tokenizer_class: 'MBartTokenizer', src_lang: 'xx_YY' });
  await expect(tokenizerIn(dir)).rejects.toThrow(/src_lang.*has no xx_YY/);
});

test.each([
  [{ auto_map: { AutoTokenizer: ['own.Own', null] }, tokenizer_class: 'Own' }, {}, 'auto_map'],
  [{ auto_map: ['own.Own', null], tokenizer_class: 'BertTokenizer' }, {}, 'auto_map'],
  [{}, { auto_map: { AutoTokenizer: ['own.Own', null] } }, 'auto_map'],
  [{ tokenizer_class: 'BertJapaneseTokenizer' }, {}, 'BertJapaneseTokenizer'],
  [{}, { tokenizer_class: 'RoFormerTokenizer' }, 'RoFormerTokenizer'],
  [{}, { model_type: 'marian' }, 'marian-tokenizer'],
  [{ tokenizer_class: 'AlbertTokenizer', from_slow: true }, {}, 'from_slow'],
  [{ tokenizer_class: 'CodeLlamaTokenizer' }, {}, 'fill_token'],
  [{ fast_tokenizer_files: ['tokenizer.4.0.0.json'] }, {}, 'fast_tokenizer_files'],
  [{ fix_mistral_regex: true }, {}, 'fix_mistral_regex'],
])('the tokenizer config %j with the model %j is reported as %s', (config, model, name) => {
  expect(namesFound(withConfig('word-piece', config, { 'config.json': model }))).toEqual([name]);
});
