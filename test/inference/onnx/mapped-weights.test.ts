import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InferenceSession, Tensor } from 'onnxruntime-node';
import { expect, test, vi } from 'vitest';
import { Context } from '../../../src/sdk/handler/context.js';
import { openGeneratorPart } from '../../../src/inference/onnx/open-model.js';
import { fixture, folderWith, modelDir } from '../../support/files.js';
import { largestDifference } from '../../support/numbers.js';
import { serve, startWorker } from '../../support/worker.js';

const HEADS = fixture('models/language-heads');
const VOCABULARY = 1100;
const ids = { type: 'int64', dims: [2, 3], data: BigInt64Array.of(5n, 900n, 17n, 1099n, 0n, 64n) };

test.each([
  ['tied', 1, 0],
  ['biased', 1, 0],
  // What follows the product is not known to work on each position alone.
  ['capped', 3, 0],
  // Another node needs what the edit removes, so the runtime refuses it.
  ['shared', 3, 1],
])('a %s head scores %i position(s) as the unedited file does', async (form, kept, warnings) => {
  const warn = vi.spyOn(console, 'warn').mockReset();
  const context = new Context('m', HEADS, null, 1, null, '', true, undefined, {
    node: { mapWeights: true },
  });
  const { logits } = await (await openGeneratorPart(context, `${form}.onnx`, 'logits')).run(ids);
  expect(logits.dims).toEqual([2, kept, VOCABULARY]);
  expect(warn).toHaveBeenCalledTimes(warnings);

  const whole = await InferenceSession.create(join(HEADS, `${form}.onnx`));
  const all = (await whole.run({ ids: new Tensor('int64', ids.data, ids.dims) })).logits.data;
  const expected = [3, 6].flatMap((end) => [
    ...all.subarray((end - kept) * VOCABULARY, end * VOCABULARY),
  ]);
  expect(largestDifference([...logits.data], expected)).toBeLessThan(1e-5);
});

/** A model that is large enough to be mapped unasked: its doc_string is 8 MB. */
function largeModel({ node } = { node: {} }) {
  const config = { node: { shareWeights: false, ...node } };
  const padding = Buffer.concat([
    Buffer.of(0x32, 0x80, 0x80, 0x80, 0x04),
    Buffer.alloc(2 ** 23, 32),
  ]);
  const model = Buffer.concat([readFileSync(join(HEADS, 'biased.onnx')), padding]);
  return modelDir({ handler: 'base_handler', config, files: { 'model.onnx': model } });
}
const isMapped = (pid) => readFileSync(`/proc/${pid}/maps`, 'utf8').includes('model.onnx');
const onLinux = test.runIf(process.platform === 'linux');

onLinux('without sharing, only what the frontend unpacked is mapped unasked', async () => {
  const unpacked = (dir) => {
    const place = `models/${'0f'.repeat(16)}`;
    return join(folderWith({ [place]: { copy: dir } }), place);
  };
  const dirs = [
    unpacked(largeModel()),
    largeModel(),
    unpacked(largeModel({ node: { mapWeights: false } })),
    largeModel({ node: { mapWeights: true } }),
  ];
  const workers = await Promise.all(dirs.map((dir) => serve(dir)));
  expect(workers.map((worker) => isMapped(worker.process.pid))).toEqual([true, false, false, true]);
});

test('a file that is cut short gets the same error as when it is read whole', async () => {
  const messages = [];
  for (const mapWeights of [true, false]) {
    const dir = largeModel({ node: { mapWeights } });
    writeFileSync(
      join(dir, 'model.onnx'),
      readFileSync(join(dir, 'model.onnx')).subarray(0, 90_000),
    );
    messages.push((await startWorker(dir)).loaded.message.replaceAll(dir, ''));
  }
  expect(messages[0]).toMatch(/^Cannot open .*model.onnx.*parsing failed/i);
  expect(messages[0]).toBe(messages[1]);
});
