import { expect, test } from 'vitest';
import { fixture } from '../support/files.js';
import { rest, serve } from '../support/worker.js';

test('a model that was packed with bundle format 1 still serves', async () => {
  const worker = await serve(fixture('released/bundle-1'));
  expect(String((await worker.one(rest([1, 2]))).body)).toBe('[[1,2],"function"]');
});
