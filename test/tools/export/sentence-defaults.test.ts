import { expect, test } from 'vitest';
import { normalizingNotes } from '../../../src/tools/export/sentence-defaults.js';
import { folderWith } from '../../support/files.js';

test.each([
  [['Transformer', 'Pooling'], {}, 1],
  [['Transformer', 'Pooling'], { normalize: false }, 0],
  [['Transformer', 'Pooling', 'Normalize'], {}, 0],
])('the modules %j with %j get %i note(s) on normalizing', (names, handler, count) => {
  const modules = names.map((name) => ({ type: `sentence_transformers.models.${name}` }));
  const dir = folderWith({ 'modules.json': JSON.stringify(modules) });
  expect(normalizingNotes(dir, handler)).toHaveLength(count);
});
