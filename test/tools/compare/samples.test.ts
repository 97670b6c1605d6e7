import { symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, test } from 'vitest';
import { readSamples } from '../../../src/tools/compare/samples.js';
import { folderWith } from '../../support/files.js';

function read(files, path = '.') {
  const dir = folderWith(files);
  return readSamples([join(dir, path)]).map(({ name, body, contentType }) => [
    relative(dir, name),
    String(body),
    contentType,
  ]);
}

const LINES = '{"a": "é\u2028"}\r\n\r\n  \r\n[NaN, 12345678901234567890]';

test.each([
  ['UTF-8', Buffer.from(LINES)],
  ['a byte-order mark', Buffer.from(`\ufeff${LINES}\r\n`)],
  ["PowerShell's UTF-16", Buffer.from(`\ufeff${LINES}\r\n`, 'utf16le')],
])('a .jsonl file in %s gives each line as it was written, by its number', (_, bytes) => {
  expect(read({ 'a.JSONL': bytes }, 'a.JSONL')).toEqual([
    ['a.JSONL:1', '{"a": "é\u2028"}', 'application/json'],
    ['a.JSONL:4', '[NaN, 12345678901234567890]', 'application/json'],
  ]);
});

test('a folder gives its files in natural order, without hidden ones', () => {
  const files = {
    '10.txt': 'ten\r\n',
    '2.json': '\ufeff{}',
    'more/a.jsonl': '1\n',
    '.DS_Store': 'x',
    '.git/HEAD': 'x',
    'Thumbs.db': 'x',
    '2.json~': 'x',
  };
  expect(read(files)).toEqual([
    ['2.json', '{}', 'application/json'],
    ['10.txt', 'ten\r\n', ''],
    ['more/a.jsonl:1', '1', 'application/json'],
  ]);
});

test('a link back to its own folder is passed over, and a content type applies to all', () => {
  const dir = folderWith({ 'a.json': '1' });
  symlinkSync(dir, join(dir, 'loop'));
  expect(readSamples([dir], 'text/plain')).toMatchObject([{ contentType: 'text/plain' }]);
});

test.each([
  [{ 'a.jsonl': '1\n\n{"a": \n' }, 'a.jsonl', /Line 3 of .*a\.jsonl is not JSON/],
  [{ 'a.jsonl': Buffer.from('"é"', 'latin1') }, 'a.jsonl', /a\.jsonl is not UTF-8/],
  [{ 'a.jsonl': '\n' }, 'a.jsonl', /a\.jsonl holds no samples/],
  [{ '.hidden': 'x' }, '.', /holds no samples/],
  [{}, 'gone', /no sample file or folder .*gone/],
])('%j is refused', (files, path, message) => expect(() => read(files, path)).toThrow(message));
