// Replays what the real frontend sent to the Python worker, and compares the replies.

import { beforeAll, expect, test } from 'vitest';
import { MessageDecoder, ReplyDecoder } from '../../protocol/index.js';
import { fixtureModel, readFixture } from '../support/files.js';
import { json, serve } from '../support/worker.js';

const vectors = readFixture('wire/vectors.json');
const named = (name) => vectors.find((vector) => vector.name === name);
const requestsOf = ({ request_hex }) =>
  new MessageDecoder().push(Buffer.from(request_hex, 'hex'))[0].requests;
const repliesOf = ({ response_hex }) =>
  new ReplyDecoder().push(Buffer.from(response_hex.join(''), 'hex'));

const DELIBERATELY_DIFFERENT = [
  'predict_json_uppercase',
  'predict_form_json_no_type',
  'predict_kserve',
];
const replayed = vectors.filter(
  ({ name }) => !name.startsWith('load') && !DELIBERATELY_DIFFERENT.includes(name),
);

let worker;
beforeAll(async () => {
  worker = await serve(fixtureModel('probe.ts'), { modelName: 'probe' });
});

test("the load reply is Python's", () =>
  expect([worker.loaded]).toEqual(repliesOf(named('load_ok'))));

test.each(replayed)(
  "$name gets Python's reply, with JSON typed and a failure's cause added",
  async (vector) => {
    const expected = repliesOf(vector);
    for (const reply of expected) {
      if (reply.message === 'Prediction failed') reply.message += ': no good';
      for (const response of reply.responses) {
        if (response.body.toString().startsWith('{')) response.contentType = 'application/json';
      }
    }
    expect(await worker.frames(...requestsOf(vector))).toEqual(expected);
  },
);

test('a content type in capitals is still JSON', async () => {
  expect(json(await worker.one(...requestsOf(named('predict_json_uppercase'))))).toEqual({
    body: { type: 'dict', value: { a: 1 } },
  });
});

test('JSON sent as a form gets a 400 that says to set the content type', async () => {
  const reply = await worker.predict(...requestsOf(named('predict_form_json_no_type')));
  expect(reply).toMatchObject({
    code: 400,
    message: expect.stringContaining('Content-Type: application/json'),
  });
});

test("the metric lines are Python's", async () => {
  const [request] = requestsOf(named('metrics'));
  const stable = (lines) =>
    lines
      .filter((line) => line.includes(request.id) || line.startsWith('[METRICS]Err'))
      .map((line) =>
        line
          .replace(/hostname:[^,]+,\d+/, '')
          .replace(/(PredictionTime\.Milliseconds):[\d.]+/, '$1'),
      );
  const fresh = await serve(fixtureModel('probe.ts'), { modelName: 'probe' });
  await fresh.predict(request);
  await expect
    .poll(() => stable(fresh.metrics()))
    .toEqual(stable(readFixture('wire/worker-process.json').stdout));
});
