import { expect, test } from 'vitest';
import { expectedModels } from '../../../src/tools/start/expected-models.js';
import { folderWith } from '../../support/files.js';

const modelStore = folderWith({ 'a.mar': '', 'b.tar.gz': '', 'lost+found/1': '' });

test.each([
  [{ load_models: 'all' }, [{ url: 'a.mar' }, { url: 'b.tar.gz' }]],
  [{ load_models: 'standalone' }, []],
  [{ load_models: 'x=a.mar' }, [{ name: 'x', url: 'a.mar' }]],
  [{ load_models: 'all', model_snapshot: '{"models": {"x": {"1.0": {}}}}' }, [{ name: 'x' }]],
])('with %j, a server should have %j', (values, expected) => {
  expect(expectedModels({ modelStore }, { get: (key) => values[key] })).toEqual(expected);
});
