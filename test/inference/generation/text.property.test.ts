// Streamed text and stop strings, from a window of tokens, against the library's decoding of them all.

import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { stopStringsFor } from '../../../src/inference/generation/stop-strings.js';
import { TextStream } from '../../../src/inference/generation/text-stream.js';
import { folderWith, readFixture } from '../../support/files.js';
import { checkProperty } from '../../support/property.js';
import { tokenizerIn } from '../../support/tokenizers.js';

const BYTES = Array.from({ length: 256 }, (_, byte) => byte);
const fallback = (byte) => `<0x${byte.toString(16).toUpperCase().padStart(2, '0')}>`;
const isShown = (byte) => /[!-~¡-¬®-ÿ]/.test(String.fromCharCode(byte));
const hidden = BYTES.filter((byte) => !isShown(byte));
const byteLevel = (byte) => String.fromCharCode(isShown(byte) ? byte : 256 + hidden.indexOf(byte));

/** What clean-up acts on, and characters of two to four bytes. */
const PIECES = [..." '.,nvrest\né你😀\ufffd", " n't", " 've", " ' ", '  ', ' a'];

const bytesOf = (piece) => [...Buffer.from(piece)];
const asBytes = (piece) => bytesOf(piece).map(byteLevel);
const asPieces = (piece) => [...piece.replaceAll(' ', '▁')];
const orFallback = (piece) =>
  /^[ -~]+$/.test(piece) ? asPieces(piece) : bytesOf(piece).map(fallback);
const llama = readFixture('tokenizers/llama.json').decoder;
const stripping = {
  ...llama,
  decoders: [...llama.decoders, { type: 'Strip', content: ' ', start: 1, stop: 0 }],
};
const metaspace = { type: 'Metaspace', replacement: '▁', prepend_scheme: 'always', split: true };

/** A fixture, the tokens that spell a piece in it, and a decoder in place of its own. */
const KINDS = {
  'byte-level BPE': ['byte-level', asBytes],
  'byte-level BPE with tokens that cross characters': [
    'byte-level',
    (piece) =>
      asBytes(piece + piece)
        .join('')
        .match(/.{1,2}/gu),
  ],
  'byte fallback': ['llama', orFallback],
  'byte fallback that strips a first space': ['llama', orFallback, stripping],
  Metaspace: ['t5', asPieces],
  'Metaspace that strips a first space': ['t5', asPieces, metaspace],
  WordPiece: ['word-piece', (piece) => [piece.trim() || '##n', `##${piece.trim() || 'v'}`]],
  'BPE with a suffix': [
    'llama',
    (piece) => [piece, `${piece}</w>`],
    { type: 'BPEDecoder', suffix: '</w>' },
  ],
};

async function tokenizerWith(name, tokensFor, decoder = undefined) {
  const definition = readFixture(`tokenizers/${name}.json`);
  const { vocab } = definition.model;
  const tokens = new Set([
    ...(Array.isArray(vocab)
      ? vocab.map(([token]) => token)
      : Object.keys(vocab).sort((a, b) => vocab[a] - vocab[b])),
    ...definition.added_tokens.map(({ content }) => content),
    ...PIECES.flatMap(tokensFor),
  ]);
  definition.model.vocab = Array.isArray(vocab)
    ? [...tokens].map((token) => [token, -1])
    : Object.fromEntries([...tokens].map((token, id) => [token, id]));
  definition.decoder = decoder ?? definition.decoder;
  const files = { 'tokenizer.json': JSON.stringify(definition) };
  return { tokenizer: await tokenizerIn(folderWith(files)), size: tokens.size };
}

describe.each(Object.keys(KINDS))('%s', async (kind) => {
  const [name, tokensFor, decoder] = KINDS[kind];
  const { tokenizer, size } = await tokenizerWith(name, tokensFor, decoder);
  const idsFor = (piece) => tokensFor(piece).map((token) => tokenizer.idOf(token));
  const piece = fc.constantFrom(...PIECES).map(idsFor);
  const special = fc.constantFrom([1], [2]);
  const listOf = (...parts) =>
    fc.array(fc.oneof(...parts), { maxLength: 30, size: 'max' }).map((all) => all.flat());
  const whole = listOf(piece, piece, piece, special);
  // Stray bytes, and ids that the tokenizer does not have.
  const stray = fc.nat(size + 3).map((id) => [id]);
  const cut = piece.map((ids) => ids.slice(0, -1));
  const broken = listOf(piece, piece, piece, special, stray, cut);

  test('the pieces of a stream add up to the text that is decoded at once', () =>
    checkProperty(
      fc.asyncProperty(
        whole,
        broken,
        fc.boolean(),
        fc.infiniteStream(fc.nat(3)),
        async (lead, ids, cleanUp, steps) => {
          const stream = new TextStream(tokenizer, lead, cleanUp);
          let text = '';
          for (const rest = [...ids]; rest.length > 0;) {
            stream.add(rest.splice(0, steps.next().value));
            text += stream.take(false);
          }
          const { length } = await tokenizer.decode(lead, { cleanUp });
          const all = await tokenizer.decode([...lead, ...ids], { cleanUp });
          expect(text + stream.take(true) + stream.take(true)).toBe(all.slice(length));
        },
      ),
    ));

  test('a stop string is found at the token that completes it, and at no other', () =>
    checkProperty(
      fc.asyncProperty(
        whole,
        fc.nat(),
        fc.integer({ min: 1, max: 24 }),
        async (ids, place, length) => {
          const spell = (count) =>
            tokenizer.decode(ids.slice(0, count), { cleanUp: false, skipSpecial: false });
          const texts = await Promise.all(ids.map((_, at) => spell(at + 1)));
          const characters = [...(texts.at(-1) ?? '')];
          const stop = characters
            .slice(place % characters.length)
            .slice(0, length)
            .join('');
          fc.pre(stop !== '' && !stop.includes('\ufffd'));
          const isStopped = stopStringsFor(tokenizer, ['never', stop]);
          let complete = 0;
          texts.forEach((text, at) => {
            const ends = ['never', stop].some((one) =>
              text.includes(one, complete - one.length + 1),
            );
            expect(isStopped(ids.slice(0, at + 1)), `${stop} in ${text}`).toBe(ends);
            complete = Math.max(complete, text.replace(/\ufffd+$/, '').length);
          });
        },
      ),
    ));

  test('after a long prompt, text comes at once, and no step looks at more than a few tokens', () => {
    const word = [' a', 't'].flatMap(idsFor);
    const ids = Array(1000).fill(word).flat();
    const join = vi.spyOn(tokenizer, 'join');
    const stream = new TextStream(tokenizer, ids, true);
    const isStopped = stopStringsFor(tokenizer, 'never');
    for (let step = 0; step < 100; step++) {
      stream.add(word);
      expect(stream.take(false)).toContain('t');
      expect(isStopped(ids)).toBe(false);
    }
    expect(Math.max(...join.mock.calls.map(([tokens]) => tokens.length))).toBeLessThanOrEqual(32);
    join.mockRestore();
  });
});
