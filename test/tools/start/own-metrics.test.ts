import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { load } from 'js-yaml';
import { expect, onTestFinished, test, vi } from 'vitest';
import { withOwnMetrics } from '../../../src/tools/start/own-metrics.js';
import { folderWith } from '../../support/files.js';

const FILE = 'ts/configs/metrics.yaml';
const metric = (name, dimensions = ['ModelName', 'Level']) => ({ name, unit: 'count', dimensions });
const resources = folderWith({
  'metrics.yaml': JSON.stringify({ model_metrics: { counter: [metric('a'), metric('b')] } }),
});

test("our metrics are added to what the frontend's file declares, and that file is not written to", () => {
  const theirs = {
    ts_metrics: { counter: [metric('Requests2XX')] },
    model_metrics: { counter: [metric('b', ['Own'])], gauge: [metric('c')] },
  };
  const others = { 'ts/version.txt': '1', 'ts/configs/log4j2.xml': '2', 'beside.py': '3' };
  const home = folderWith({ ...others, [FILE]: JSON.stringify(theirs) });
  const linked = withOwnMetrics(home, resources);
  const read = (dir, file) => readFileSync(join(dir, file), 'utf8');

  expect(load(read(linked, FILE))).toEqual({
    ts_metrics: theirs.ts_metrics,
    model_metrics: { counter: [metric('b', ['Own']), metric('a')], gauge: [metric('c')] },
  });
  expect(read(home, FILE)).toBe(JSON.stringify(theirs));
  expect(Object.keys(others).map((file) => read(linked, file))).toEqual(['1', '2', '3']);
  expect(basename(linked)).toBe(basename(home));
});

test('a file that cannot be read costs the metrics, and not the start', () => {
  const warn = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  onTestFinished(() => warn.mockRestore());
  const home = folderWith({ [FILE]: 'model_metrics: 7' });
  expect(withOwnMetrics(home, resources)).toBe(home);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('are not declared'));
});
