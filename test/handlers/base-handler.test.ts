import { beforeAll, expect, test } from 'vitest';
import { encodeMsgpack, parseMsgpack } from '../../src/formats/values/msgpack.js';
import { modelDir } from '../support/files.js';
import { json, rest, serve } from '../support/worker.js';

const served = (from, options = {}, config = undefined) =>
  serve(modelDir({ from, handler: 'base_handler', config }), options);
const answers = async (worker, ...bodies) =>
  (await worker.predict(...bodies.map((body) => rest(body)))).responses.map(json);
const v2 = (name, datatype, shape, data) => ({ name, datatype, shape, data });
let affine;
beforeAll(async () => {
  affine = await served('affine');
});

test('tensors go in and out by name, in their full shape', async () => {
  expect(
    await answers(
      affine,
      {
        x: [
          [1, 0],
          [0, 1],
        ],
      },
      Buffer.from('{"x": [[1, 1]]}'),
      [[2, 0]],
    ),
  ).toEqual([
    {
      y: [
        [1, 2],
        [3, 4],
      ],
    },
    { y: [[4, 6]] },
    { y: [[2, 4]] },
  ]);
});

const EXTREMES = {
  float: '[[0.1,NaN]]',
  double: '[[0.1,1e+300]]',
  float16: '[[0.5,-65504.0]]',
  int8: '[[-128,127]]',
  int16: '[[-32768,32767]]',
  int32: '[[-2147483648,2147483647]]',
  int64: '[[-9223372036854775808,9223372036854775807]]',
  uint8: '[[0,255]]',
  uint16: '[[0,65535]]',
  uint32: '[[0,4294967295]]',
  uint64: '[[0,18446744073709551615]]',
  bool: '[[true,false]]',
  string: '[["\\u00e9",""]]',
};

test('every element type comes back exactly, also from a shared run', async () => {
  const body = (prefix) =>
    `{${Object.entries(EXTREMES)
      .map(([name, values]) => `"${prefix}${name}":${values}`)
      .join()}}`;
  const worker = await served('every-type', {}, { node: { compactJson: true } });
  const { responses } = await worker.predict(
    rest(Buffer.from(body(''))),
    rest(Buffer.from(body(''))),
  );
  expect(responses.map((response) => String(response.body))).toEqual([
    body('same_'),
    body('same_'),
  ]);
});

test('requests share a run where their shapes allow, and one that the model refuses fails alone', async () => {
  // The model adds the size of its run's batch to every answer.
  const worker = await served('lookup');
  expect(
    await answers(worker, { index: [[0]] }, { index: [[0, 1]] }, { index: [[1], [2]] }),
  ).toEqual([{ y: [[103]] }, { y: [[101, 201]] }, { y: [[203], [303]] }]);
  expect(await answers(worker, { index: [[0]] }, { index: [[7]] })).toEqual([
    { y: [[101]] },
    expect.objectContaining({ code: 503, message: expect.stringMatching(/out of data bounds/) }),
  ]);
  expect(
    await answers(
      await served('lookup', {}, { handler: { stack: false } }),
      { index: [[0]] },
      { index: [[0]] },
    ),
  ).toEqual(Array(2).fill({ y: [[101]] }));
});

test.each([
  [{ x: [[[1, 2]]] }, /"x": its shape is \[1, 1, 2], and the model takes \[batch, 2]/],
  [{ x: [[1, 'a']] }, /"x": 'a' is not a valid float32/],
  [{ z: [[1, 2]] }, /no input "z"; it takes "x": float32\[batch, 2]/],
  [{}, /"x" is missing/],
  [
    { inputs: [v2('x', 'INT64', [1, 2], [1, 2])] },
    /its type is "INT64", and the model takes float32/,
  ],
  [{ inputs: [v2('x', 'FP32', [2, 2], [1, 2])] }, /2 values do not fit the shape \[2, 2]/],
  [Buffer.from('{"x"'), /not valid JSON/],
])('%j gets a 400 alone', async (body, message) => {
  expect(await answers(affine, body, { x: [[1, 1]] })).toEqual([
    expect.objectContaining({ code: 400, message: expect.stringMatching(message) }),
    { y: [[4, 6]] },
  ]);
});

test.each(['', 'kservev2'])(
  'a KServe v2 request gets a v2 response, with the envelope "%s"',
  async (envelope) => {
    const [response] = await answers(await served('affine', { envelope }), {
      id: 'mine',
      inputs: [v2('x', 'FP32', [2, 2], [1, 0, 0, 1])],
    });
    expect(response).toEqual({
      id: 'mine',
      model_name: 'model',
      model_version: '1.0',
      outputs: [v2('y', 'FP32', [2, 2], [1, 2, 3, 4])],
    });
  },
);

test("under the kservev2 envelope, each request's tensors feed one run", async () => {
  const DATATYPES = { float: 'FP32', double: 'FP64', float16: 'FP16', string: 'BYTES' };
  const tensors = (prefix, n) =>
    Object.keys(EXTREMES).map((name) =>
      v2(
        prefix + name,
        DATATYPES[name] ?? name.toUpperCase(),
        [1, 2],
        { bool: [true, false], string: ['a', 'b'] }[name] ?? [n, n],
      ),
    );
  const responses = await answers(
    await served('every-type', { envelope: 'kservev2' }),
    { inputs: tensors('', 1) },
    { inputs: tensors('', 2) },
  );
  expect(responses.map(({ outputs }) => outputs)).toEqual([
    tensors('same_', 1),
    tensors('same_', 2),
  ]);
});

test('MessagePack carries tensors as raw bytes, both ways', async () => {
  const headers = { 'Content-Type': 'application/msgpack', Accept: 'application/msgpack' };
  const bodies = [
    { x: Float32Array.of(1, 1) },
    { x: { type: 'float32', dims: [1, 2], data: Float32Array.of(1, 1) } },
  ];
  const { responses } = await affine.predict(
    ...bodies.map((body) => rest(encodeMsgpack(body), headers)),
  );
  const y = { type: 'float32', dims: [1, 2], data: Buffer.from(Float32Array.of(4, 6).buffer) };
  expect(responses.map(({ body }) => parseMsgpack(body))).toEqual([{ y }, { y }]);
});
