// What a KServe v2 request holds beside its inputs, and the form of its strings and errors.

import { beforeAll, describe, expect, test } from 'vitest';
import { fixtureModel, modelDir } from '../../support/files.js';
import { binary, elements, outputsIn, tensor, v2Error } from '../../support/kserve.js';
import { grpc, json, rest, serve } from '../../support/worker.js';

const withHandler = (source, config = undefined) =>
  serve(modelDir({ config, files: { 'handler.ts': source } }), { envelope: 'kservev2' });
const answering = (answer, config = undefined) =>
  withHandler(`export const handle = (data) => data?.map(${answer})`, config);
const text = (name, value) => tensor(name, 'BYTES', [1], [value]);
const textsIn = (response) => outputsIn(response).map(({ data }) => data[0]);

test("each instance has its own request's parameters and outputs, outside its keys", async () => {
  const worker = await answering('(one) => JSON.stringify([Object.keys(one), one.request])');
  const inputs = [text('a', ''), text('b', '')];
  const { responses } = await worker.predict(
    rest({ inputs, parameters: { k: 1 }, outputs: [{ name: 'b', parameters: { p: 2 } }] }),
    rest({ inputs: [{ ...inputs[0], request: { parameters: { forged: 1 } } }] }),
  );
  const keys = ['name', 'datatype', 'shape', 'data'];
  expect(responses.map((response) => textsIn(response).map((one) => JSON.parse(one)))).toEqual([
    [[keys, { parameters: { k: 1 }, outputs: [{ name: 'b', parameters: { p: 2 } }] }]],
    [[keys, { parameters: {}, outputs: [] }]],
  ]);
});

test('a schema can read the parameters, also of a text that came as bytes', async () => {
  const worker = await withHandler(`import { defineHandler } from 'torchserve-node';
    const validate = ({ data, request }) =>
      typeof data === 'string' ? { value: data.repeat(request?.parameters.times ?? 1) } : { issues: [{ message: 'no text' }] };
    export const handle = defineHandler({ input: { '~standard': { validate } }, inference: (batch) => batch });`);
  const sent = binary([tensor('t', 'BYTES', [1], elements('ab'))], { parameters: { times: 2 } });
  expect(outputsIn(await worker.one(sent))[0].data).toEqual(elements('abab'));
});

test('an empty list and an empty map stand for each other', async () => {
  const worker = await answering('({ data }) => data');
  const sent = rest({ inputs: [text('a', 'b')], parameters: [], outputs: {} });
  expect(textsIn(await worker.one(sent))).toEqual(['b']);
});

test('a date leaves as its text, without quotes inside', async () => {
  const worker = await answering('() => [new Date(0)]');
  const sent = rest({ inputs: [text('a', '')] });
  expect(textsIn(await worker.one(sent))).toEqual(['1970-01-01T00:00:00.000Z']);
});

describe('BYTES outputs', () => {
  let worker;
  beforeAll(async () => {
    worker = await answering('({ data }) => Buffer.isBuffer(data) ? data : JSON.parse(data)');
  });

  test.each([
    ['a text', '"é"', [1], ['é']],
    ['an object', '{"label": "a", "score": 0.5}', [1], ['{"label":"a","score":0.5}']],
    ['lists of objects', '[[{"a": 1}], [{"a": 2}]]', [2, 1], ['{"a":1}', '{"a":2}']],
    ['uneven lists of objects', '[[{"a": 1}], []]', [2], ['[{"a":1}]', '[]']],
    ['mixed values', '["a", 1, null]', [3], ['a', '1', 'null']],
    ['bytes that are text', { b64: 'w6k=' }, [1], ['é']],
    ['other bytes', { b64: '/w==' }, [1], [{ b64: '/w==' }]],
  ])('hold %s', async (_, sent, shape, data) => {
    expect(outputsIn(await worker.one(rest({ inputs: [text('t', sent)] })))).toEqual([
      tensor('t', 'BYTES', shape, data),
    ]);
  });
});

describe('errors', () => {
  const bad = { inputs: [text('t', 'bad')] };
  let worker;
  beforeAll(async () => {
    worker = await serve(fixtureModel('instances.ts'), { envelope: 'kservev2' });
  });

  test.each([
    [422, /a bad instance/, rest(bad)],
    [400, /not valid JSON/, rest('{')],
    [
      400,
      /nested more than/,
      rest(Buffer.from('['.repeat(600)), { 'Content-Type': 'application/json' }),
    ],
    [400, /"parameters" must be an object/, rest({ ...bad, parameters: [1] })],
    [400, /must have a name/, rest({ ...bad, outputs: [{}] })],
    [
      400,
      /no output "u"; it gives "t"/,
      rest({
        inputs: [text('t', 'a')],
        outputs: [{ name: 'u', parameters: { binary_data: false } }],
      }),
    ],
    [
      400,
      /no classification of "t"/,
      rest({
        inputs: [text('t', 'a')],
        outputs: [{ name: 't', parameters: { classification: 1 } }],
      }),
    ],
  ])("%i with %s has `error` beside the frontend's fields", async (code, message, request) => {
    const frame = await worker.predict(request);
    // With any other code, the frontend would write the body itself.
    expect(frame.code).toBe(200);
    expect([frame.responses[0].status, json(frame.responses[0])]).toEqual([
      code,
      v2Error(code, message),
    ]);
  });

  test("gRPC's still take the frame's code", async () => {
    expect(await worker.predict(grpc(bad))).toMatchObject({ code: 422, message: 'a bad instance' });
  });

  test('a throw reaches each request of the batch, within the size limit', async () => {
    const thrower = await answering(`() => { throw new Error('x'.repeat(900)) }`, {
      node: { maxResponseSize: 1500 },
    });
    const { responses } = await thrower.predict(rest(bad), rest(bad));
    expect(responses.map(json)).toEqual(Array(2).fill(v2Error(503, /^Prediction failed: xxx/)));
    expect(responses[0].body.length).toBeLessThanOrEqual(1500);
  });

  test('without the envelope, only a v2 request has that field', async () => {
    const affine = await serve(modelDir({ from: 'affine', handler: 'base_handler' }));
    const { responses } = await affine.predict(rest(bad), rest({ t: [1] }));
    expect(json(responses[0])).toEqual(v2Error(400, /no input "t"/));
    expect(Object.keys(json(responses[1]))).toEqual(['code', 'type', 'message']);
  });
});
