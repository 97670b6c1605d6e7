import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { readFrontendConfig } from '../../../src/tools/start/properties.js';
import { folderWith } from '../../support/files.js';

function read(content) {
  const printed = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => printed.mockRestore());
  const path = join(folderWith({ c: content }), 'c');
  return { path, config: readFrontendConfig(path, false, {}), said: printed.mock.calls.join('\n') };
}

const TEXT = '\ufeffmax_response_size=7\r\nmodel_store=/modèles\\\\é\\é\r\n';
test.each([
  ['UTF-8', Buffer.from(TEXT)],
  ['UTF-16LE', Buffer.from(TEXT, 'utf16le')],
  ['UTF-16BE', Buffer.from(TEXT, 'utf16le').swap16()],
])('a %s file with a byte-order mark keeps its first key, and Java gets ASCII', (_, bytes) => {
  const { config, said } = read(bytes);
  expect(['max_response_size', 'model_store'].map(config.get)).toEqual(['7', '/modèles\\éé']);
  expect(readFileSync(config.file, 'latin1')).toBe(
    'max_response_size=7\r\nmodel_store=/mod\\u00e8les\\\\\\u00e9\\u00e9\r\n',
  );
  expect(said).toMatch(/^warning: \S+ starts with a byte-order mark[^\n]*$/);
});

test('a file that belies its mark is refused', () => {
  expect(() => read(Buffer.from('\xef\xbb\xbfa=\xe9', 'latin1'))).toThrow('Save it as UTF-8');
});

test('an ordinary file is passed on as it is, with no warning', () => {
  const { path, config, said } = read('# Café\na=b#c\nvmargs=-Da="b" \nmodels={"a": "b"}\n');
  expect([config.file, said]).toEqual([path, '']);
});

test.each([
  ['key="secret"', 'is in quotes'],
  ['key=secret ', 'ends with a space'],
  ['key=secret # why', 'is followed by a comment'],
  ['key\u00a0=\u00a0secret', 'has a no-break space'],
  ['key=secreté', 'has UTF-8 text'],
])('%j gets a warning that does not show its value', (line, fault) => {
  const { path, said } = read(line);
  expect(said).toContain(`warning: key in ${path} ${fault}`);
  expect(said).not.toContain('secret');
});
