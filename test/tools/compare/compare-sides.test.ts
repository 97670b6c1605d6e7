import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { compareSides } from '../../../src/tools/compare/compare-sides.js';
import { reportText } from '../../../src/tools/compare/report-text.js';

const samplesOf = (...texts) =>
  texts.map((text) => ({ name: text, body: Buffer.from(text), contentType: '' }));

/** `answer(text, batch)` gives a body, or a status. */
function sideOf(answer: (text, batch) => unknown = (text) => text, more = {}) {
  const batches = [];
  const send = async (samples) => {
    const batch = samples.map(({ body }) => String(body));
    batches.push(batch);
    const answers = await Promise.all(batch.map((text) => answer(text, batch)));
    return answers.map((body) =>
      typeof body === 'number'
        ? { status: body, body: Buffer.from('no') }
        : { status: 200, body: Buffer.from(body) },
    );
  };
  return {
    name: 'side',
    batchSize: 1,
    send,
    memory: () => undefined,
    close: async () => {},
    batches,
    ...more,
  };
}

test('each side gets batches of its own size, of mixed lengths, with no sample left alone', async () => {
  const [old, next] = [sideOf(undefined, { batchSize: 2 }), sideOf(undefined, { batchSize: 3 })];
  const report = await compareSides(old, next, samplesOf('a', 'bb', 'ccc', 'dddd'));
  expect(old.batches.slice(4).map(String)).toEqual(['a,dddd', 'bb,ccc', 'a,dddd']);
  expect(next.batches.slice(4).map(String)).toEqual(['a,dddd,bb', 'ccc,a,dddd']);
  expect(report).toMatchObject({ agrees: true, requests: 4, agreed: 4, batched: 4 });
});

test('a lone sample is batched with itself', async () => {
  const next = sideOf((text, batch) => text + batch.length, { batchSize: 4 });
  const report = await compareSides(
    sideOf((text) => `${text}1`),
    next,
    samplesOf('a'),
  );
  expect(report.differences).toMatchObject([
    { inBatch: true, changedInBatch: ['new'], new: '"a4"' },
  ]);
});

test('a sample that fails on both sides is no evidence, and stays out of the batches', async () => {
  const side = () =>
    sideOf((text, batch) => (batch.includes('bad') ? 503 : text), { batchSize: 4 });
  const some = await compareSides(side(), side(), samplesOf('a', 'bad', 'c'));
  expect(some).toMatchObject({ agrees: true, agreed: 2, bothFailed: 1, batched: 2 });
  expect(reportText(some)).toContain('Both sides failed on 1, which is no evidence');
  const none = await compareSides(side(), side(), samplesOf('bad'));
  expect(none).toMatchObject({ agrees: false, agreed: 0, differed: 0, bothFailed: 1 });
  expect((await compareSides(side(), side(), [])).agrees).toBe(false);
});

test('the two sides never work at once', async () => {
  let working;
  const side = (name) =>
    sideOf(
      async (text) => {
        expect((working ??= name)).toBe(name);
        await sleep(2);
        working = undefined;
        return text;
      },
      { batchSize: 2 },
    );
  expect((await compareSides(side('old'), side('new'), samplesOf('a', 'b'))).agrees).toBe(true);
});

test.each([
  [undefined, 'feature_extraction', ['cosine'], 'task'],
  ['base_handler', 'image_segmenter', ['pixels'], 'task'],
  ['fill_mask', 'feature_extraction', ['numbers'], 'unlike tasks'],
  [undefined, undefined, ['ranking'], 'shape'],
])('the tasks %s and %s are compared by %j', async (old, next, comparisons, from) => {
  const side = (handler) => sideOf(undefined, { task: taskOfHandler(handler) });
  const { comparedBy } = await compareSides(side(old), side(next), samplesOf('{"a":0.7,"b":0.2}'));
  expect(comparedBy).toMatchObject({ comparisons, from });
});

test('a side that does not agree with itself is named, and a recorded one is not timed', async () => {
  let calls = 0;
  const recorded = sideOf(undefined, { isRecorded: true });
  const report = await compareSides(
    recorded,
    sideOf(() => `call ${++calls}`),
    samplesOf('a'),
  );
  expect(report.notes.join()).toContain('The new side answered a otherwise when asked again');
  expect(report.old.latencyMs).toBeNull();
  expect(recorded.batches).toHaveLength(1);
});
