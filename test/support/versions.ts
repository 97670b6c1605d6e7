import { expect } from 'vitest';
import { outputOf } from './command.js';
import { CLI, fixture, folderWith, readFixture } from './files.js';

/** Adds a version to `<out>/shop/<name>`, and gives its path. */
export async function addVersion(source, out, flags = [], { name = 'm', env = {} } = {}) {
  const args = ['export', source, '--out', out, '--project', 'shop', '--name', name, ...flags];
  return /^Wrote (.*), with/.exec(await outputOf(process.execPath, [CLI, ...args], { env }))[1];
}

export const classifier = () =>
  folderWith({
    '.': { copy: fixture('models/text-classification') },
    'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') },
  });

const [[inputs, parameters, answer]] =
  readFixture('expected.json').pipelines['text-classification'];
/** A request to that classifier, and the scores that the Transformers pipeline gives. */
export const CLASSIFIED = {
  request: { inputs, parameters },
  answer: Object.fromEntries(answer.map(({ label, score }) => [label, expect.closeTo(score, 5)])),
};

/** An ONNX model whose handler answers with a word and its own version. */
export const saying = (word) =>
  folderWith({
    '.': { copy: fixture('models/affine') },
    'handler.ts': `export const handle = (data, context) =>
      data && data.map(() => '${word} ' + context.manifest.model.modelVersion);`,
  });
