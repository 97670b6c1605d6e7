import { expect, test } from 'vitest';
import { loadMessage } from '../../../src/tools/worker-client/batch.js';
import { loadService } from '../../../src/worker/load/load.js';
import { modelDir } from '../../support/files.js';
import { rest } from '../../support/worker.js';

/** What a subscriber to everything sees of one request. */
async function eventsOf(source, body) {
  const events = [];
  const watching = (kind) => (work) => {
    const name = work.name ?? work.file ?? kind;
    events.push(`${name}(`);
    return ({ failed }) => events.push(failed ? 'failed)' : ')');
  };
  const subscriber = Object.fromEntries(
    ['batch', 'call', 'stage', 'run'].map((kind) => [kind, watching(kind)]),
  );
  const dir = modelDir({ from: 'affine', files: { 'handler.ts': source } });
  const service = await loadService(
    loadMessage({ name: 'model', dir, handler: 'handler.ts' }, 1),
    { send: async () => undefined, writeMetrics: () => undefined },
    { subscribers: [subscriber] },
  );
  events.length = 0;
  await service.predict([rest(body)]);
  return events.join('');
}

const CLASS = `import { BaseHandler } from 'torchserve-node'; export default class extends BaseHandler {}`;
const DEFINED = `import { defineHandler } from 'torchserve-node';
  import { openModel, toTensor } from 'torchserve-node/onnx';
  export const handle = defineHandler({
    initialize: (context) => openModel(context),
    prepare: (input) => toTensor(input, 'float32'),
    inference: (rows, model) => model.runBatch(rows),
  });`;

test.each([
  ['BaseHandler', CLASS],
  ['defineHandler', DEFINED],
])('the work of %s is seen to begin and end, each part inside the one above', async (_, source) => {
  expect(await eventsOf(source, [1, 1])).toBe(
    'batch(call(handle(preprocess()inference(model.onnx())postprocess())))',
  );
});

test('work that fails is seen to end too', async () => {
  expect(await eventsOf(DEFINED, [1, 1, 1])).toBe(
    'batch(call(handle(preprocess()inference(model.onnx(failed)failed)failed)failed)failed)',
  );
});
