import { join } from 'node:path';
import { outputOf } from './command.js';
import { CLI, folderWith, ROOT } from './files.js';
import { KEPT_CACHE, PYTHON } from './torchserve.js';

export const script = async (name, ...args) =>
  JSON.parse(await outputOf(PYTHON, [join(ROOT, 'test/real-models', name), ...args]));

/** What the Transformers pipeline answers for each `[inputs, parameters]`. */
export const pipeline = (task, model, cases) =>
  script('pipeline.py', join(folderWith({ job: JSON.stringify({ task, model, cases }) }), 'job'));

/** Runs `export`, and gives the folder and the difference that it reported in the raw outputs. */
export async function exported(...args) {
  const dir = join(folderWith(), 'out');
  const report = await outputOf(process.execPath, [CLI, 'export', ...args, '--out', dir], {
    env: KEPT_CACHE,
  });
  return { dir, report, difference: Number(/raw outputs.* is (\S+)$/m.exec(report)?.[1]) };
}
