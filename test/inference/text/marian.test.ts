// test/fixtures/tokenizers/make_marian.py exported this tokenizer, and recorded Python's answers.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findUnsupported } from '../../../src/formats/model-dir/unsupported.js';
import { TextStream } from '../../../src/inference/generation/text-stream.js';
import { inspectTokenizer } from '../../../src/inference/text/tokenizer-settings.js';
import { fixture, folderWith, readFixture } from '../../support/files.js';
import { tokenizerIn } from '../../support/tokenizers.js';

const EXPORTED = fixture('tokenizers/marian');
const { encoded, decoded } = readFixture('tokenizers/marian.json');
const tokenizer = await tokenizerIn(EXPORTED);

const namesFound = (dir) => findUnsupported([inspectTokenizer], dir, {}).map(({ name }) => name);
const changed = (file, changes) =>
  folderWith({
    '.': { copy: EXPORTED },
    [file]: JSON.stringify({ ...readFixture(`tokenizers/marian/${file}`), ...changes }),
  });

test.each(encoded)("%j gets MarianTokenizer's ids", async (text, ids) => {
  expect((await tokenizer.encode(text)).ids).toEqual(ids);
});

test("any run of ids gets MarianTokenizer's text", async () => {
  const texts = await Promise.all(decoded.map(([ids]) => tokenizer.decode(ids)));
  expect(texts).toEqual(decoded.map(([, text]) => text));
});

test("a stream's pieces add up to that text, though its ends are stripped", () => {
  const texts = decoded.map(([ids]) => {
    const stream = new TextStream(tokenizer, [], false);
    const pieces = ids.map((id, at) => {
      stream.add([id]);
      return stream.take(at === ids.length - 1);
    });
    return pieces.join('');
  });
  expect(texts).toEqual(decoded.map(([, text]) => text));
});

test('the export is accepted, and a Marian tokenizer.json without its source model is not', () => {
  expect(namesFound(EXPORTED)).toEqual([]);
  const dir = folderWith({ '.': { copy: EXPORTED } });
  rmSync(join(dir, 'source_spm.json'));
  expect(namesFound(dir)).toEqual(['MarianTokenizer']);
});

test('a vocabulary for each language is reported by name', () => {
  const dir = changed('tokenizer_config.json', { separate_vocabs: true });
  expect(namesFound(dir)).toEqual(['separate_vocabs']);
});

test('a source model of a later version fails the load', async () => {
  await expect(tokenizerIn(changed('source_spm.json', { version: 2 }))).rejects.toThrow(
    /source_spm.json is of another version/,
  );
});
