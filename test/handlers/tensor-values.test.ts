// Maps, defaults, nulls and what cannot be served, against ONNX Runtime in Python: see recipes/make_tensors.py.

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseMsgpack } from '../../src/formats/values/msgpack.js';
import { loadModel } from '../../src/tools/testing/load-model.js';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { describeRequest, json, rest, serve, startWorker } from '../support/worker.js';

const python = readFixture('values.json');
const folderOf = (name, { source = undefined, config = undefined } = {}) =>
  modelDir({
    handler: source ? 'handler.ts' : 'base_handler',
    config,
    files: {
      'model.onnx': readFileSync(fixture(`values/${name}.onnx`)),
      'gain.data': { copy: fixture('values/gain.data') },
      ...(source && { 'handler.ts': source }),
    },
  });
const open = (name, { config = undefined, ...options } = {}) =>
  loadModel(folderOf(name, { config }), { batchSize: 8, ...options });
const answers = async (model, ...bodies) => (await model.batch(bodies)).map((one) => one.json());
const refusal = (message) =>
  expect.objectContaining({ code: 400, message: expect.stringMatching(message) });
const v2 = (name, datatype, shape, data) => ({ inputs: [{ name, datatype, shape, data }] });

/** The same value, with each number allowed another processor's rounding. */
function near(value) {
  if (typeof value === 'number') return expect.closeTo(value, 5);
  if (typeof value !== 'object') return value;
  return Array.isArray(value)
    ? value.map(near)
    : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, near(item)]));
}

test.each(Object.keys(python).flatMap((name) => [false, true].map((maps) => [name, maps])))(
  "%s gives Python's answers, singly and in a batch, with mapWeights %s",
  async (name: string, mapWeights) => {
    const model = await open(name, { config: { node: { mapWeights } } });
    const requests = python[name].map(({ request }) => request);
    const expected = python[name].map(({ answer }) => near(answer));
    expect(await answers(model, ...requests)).toEqual(expected);
    for (const [index, request] of requests.entries())
      expect(await answers(model, request)).toEqual([expected[index]]);
  },
);

test('maps reach a client of MessagePack, of an envelope, and of KServe v2 as JSON texts', async () => {
  const { request, answer } = python['int-keys'][1];
  const plain = await open('int-keys');
  const packed = await plain.predict(request, { headers: { Accept: 'application/msgpack' } });
  expect(parseMsgpack(packed.body)).toMatchObject({
    output_probability: near(answer.output_probability),
  });
  const enveloped = await open('int-keys', { envelope: 'kserve' });
  expect(await answers(enveloped, { instances: [request] })).toEqual([
    { predictions: [near(answer)] },
  ]);

  const body = v2('X', 'FP32', [3, 4], request.X.flat());
  for (const model of [plain, await open('int-keys', { envelope: 'kservev2' })]) {
    const [{ outputs }] = await answers(model, body);
    expect(outputs[1]).toMatchObject({ name: 'output_probability', datatype: 'BYTES', shape: [3] });
    expect(outputs[1].data.map((text) => JSON.parse(text))).toEqual(
      near(answer.output_probability),
    );
  }
  const best = [{ name: 'output_probability', parameters: { classification: 1 } }];
  const [{ outputs }] = await answers(plain, { ...body, outputs: best });
  expect(outputs[0].data.map((text) => Number(text.split(':')[2]))).toEqual(answer.output_label);
});

test('a default can be set in KServe v2, and a wrong one is told what the model takes', async () => {
  const [x, gain] = [v2('x', 'FP32', [1, 2], [1, 2]), v2('gain', 'FP32', [2], [10, 100])];
  for (const envelope of [undefined, 'kservev2']) {
    const both = { inputs: [...gain.inputs, ...x.inputs] };
    const results = await answers(await open('gain', { envelope }), both, x);
    expect(results.map(({ outputs }) => [outputs[0].data])).toEqual(
      [1, 0].map((index) => python.gain[index].answer.y),
    );
  }
  const wrong = [{ x: [[1, 2]], gain: [1] }, { gain: [1, 1] }, { x: [[1, 2]] }];
  expect(await answers(await open('gain'), ...wrong)).toEqual([
    refusal(/"gain": its shape is \[1], and the model takes \[2]/),
    refusal(/"x" is missing.*optionally "gain": float32\[2]/),
    python.gain[0].answer,
  ]);
  // Python refuses this too: in so old a format, a weight that is listed as an input is no input.
  const [old] = await answers(await open('old-weights'), { x: [[1, 2]], gain: [1, 1] }, [[1, 2]]);
  expect(old).toEqual(refusal(/no input "gain"/));
});

test('a description shows the keys and the optional inputs', async () => {
  const worker = await serve(folderOf('three-defaults'));
  const { body } = await worker.one(describeRequest());
  expect(String(body).replace(/\s/g, '')).toContain(
    '"keys":[-9223372036854775808,9007199254740993]',
  );
  expect(json({ body }).optionalInputs.map(({ name }) => name)).toEqual(['shift', 'tag', 'count']);
});

test('null is NaN in a float tensor of any width, and a 400 in any other', async () => {
  const { request, answer } = python['text-keys'].at(-1);
  for (const envelope of [undefined, 'kservev2']) {
    const model = await open('text-keys', { envelope });
    const [{ outputs }] = await answers(model, v2('X', 'FP32', [1, 4], request.X[0]));
    expect(JSON.parse(outputs[1].data[0])).toEqual(near(answer.output_probability[0]));
  }

  const model = await loadModel(modelDir({ from: 'every-type', handler: 'base_handler' }));
  const whole = ['int8', 'int16', 'int32', 'int64'].flatMap((type) => [type, `u${type}`]);
  const body = {
    ...Object.fromEntries([...whole, 'bool'].map((name) => [name, [[0, 1]]])),
    ...Object.fromEntries(['float', 'double', 'float16'].map((name) => [name, [[null, 1]]])),
    string: [['a', 'b']],
  };
  expect((await model.predict(body)).text().match(/\[\[NaN,1.0]]/g)).toHaveLength(3);
  for (const name of ['int64', 'uint8', 'bool', 'string']) {
    const response = await model.predict({ ...body, [name]: [[null, null]] });
    expect(response.json()).toEqual(refusal(`"${name}": null is not a valid ${name}`));
  }
});

const CUT = 'left\0right';
test.each([
  [undefined, (text) => ({ s: [text] })],
  [undefined, (text) => [text]],
  [undefined, (text) => v2('s', 'BYTES', [1], [text])],
  ['kservev2', (text) => v2('s', 'BYTES', [1], [text])],
  ['kservev2', (text) => v2('s', 'BYTES', [2], ['a', { b64: btoa(text) }])],
  ['kserve', (text) => ({ instances: [{ s: [text] }] })],
  ['json', (text) => ({ instances: [{ s: [text] }] })],
])('a NUL in a string is a 400 alone, with the envelope %s: %#', async (envelope, bodyOf) => {
  const [cut, sound] = await (await open('echo', { envelope })).batch([CUT, 'left'].map(bodyOf));
  expect(cut.json()).toEqual(refusal(/holds a NUL/));
  expect(sound.text()).toContain('"left"');
});

test("so it is from a handler's own tensor, however that is made", async () => {
  const source = `import { defineHandler } from 'torchserve-node'; import { openModel, toTensor } from 'torchserve-node/onnx';
    export const handle = defineHandler({
      initialize: (context) => openModel(context),
      prepare: ({ built, text }) => built ? toTensor([text], 'string') : { type: 'string', dims: [1], data: [text] },
      inference: (batch) => batch,
      respond: (tensor, model) => model.run(tensor),
    });`;
  const worker = await serve(folderOf('echo', { source }));
  const bodies = [{ built: true, text: CUT }, { text: CUT }, { text: 'left' }];
  const { responses } = await worker.predict(...bodies.map((body) => rest(body)));
  expect(responses.map(json)).toEqual([refusal(/NUL/), refusal(/NUL/), { t: ['left'] }]);
});

test.each([
  ['gives-sequence', 'output "z" is a sequence'],
  ['gives-optional', 'output "z" is an optional value'],
  ['gives-float8e4m3fn', 'output "z" is a tensor of float8e4m3fn'],
  ['gives-bfloat16', 'output "z" is a tensor of bfloat16'],
  ['gives-int4', 'output "z" is a tensor of int4'],
  ['takes-sequence', 'input "z" is a sequence'],
  ['takes-optional', 'input "z" is an optional value'],
  ['takes-map', 'input "z" is a map'],
  ['takes-uint4', 'input "z" is a tensor of uint4'],
])('base_handler refuses %s at load, by name', async (name, message) => {
  await expect(open(name)).rejects.toThrow(message);
});

test('an output that the config accepts to lose is left out, but no input is', async () => {
  const config = { node: { acceptUnsupported: ['z'] } };
  expect(await answers(await open('gives-int4', { config }), [[1, 2]])).toEqual([{ y: [[1, 2]] }]);
  await expect(open('takes-map', { config })).rejects.toThrow('input "z" is a map');
});

test.each([
  ['gives-sequence', [1, 2], [1, 2], 'z'],
  ['gives-int4', [1, 2], [1, 2], 'z'],
  ['int-keys', python['int-keys'][0].request.X[0], -1, 'output_probability'],
])('a handler of its own loads %s, and is told what it lacks', async (name, body, answer, lost) => {
  const source = `import { BaseHandler } from 'torchserve-node/onnx'; export default class extends BaseHandler {}`;
  const worker = await startWorker(folderOf(name, { source }));
  expect(json(await worker.one(rest(body)))).toEqual(answer);
  expect(worker.log()).toContain(`the output "${lost}" is`);
});
