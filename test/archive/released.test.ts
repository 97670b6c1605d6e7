import { expect, test } from 'vitest';
import { cli } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { rest, serve } from '../support/worker.js';

test('a model that was packed with bundle format 1 still serves', async () => {
  const worker = await serve(fixture('released/bundle-1'));
  expect(String((await worker.one(rest([1, 2]))).body)).toBe('[[1,2],"function"]');
});

// Version 1 is whole, and version 2 is split and zipped. y = x @ [[1, 2], [3, 4]].
test.each(['affine', 'affine/1'])('the versioned bundle %s still serves', async (name) => {
  const cwd = folderWith({ 'in.json': '{"x": [[1, 1]]}' });
  const model = fixture(`released/versioned-1/${name}`);
  const { stdout } = await cli(['predict', model, 'in.json'], { cwd });
  expect(JSON.parse(stdout)).toEqual({ y: [[4, 6]] });
});
