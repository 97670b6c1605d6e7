// Triton's binary tensor extension. `base_handler` reads it by itself where there is no envelope.

import fc from 'fast-check';
import { beforeAll, describe, expect, test } from 'vitest';
import { modelDir } from '../../support/files.js';
import {
  binary,
  elements,
  floats,
  framed,
  LENGTH,
  outputsIn,
  tensor,
  v2Error,
} from '../../support/kserve.js';
import { checkProperty } from '../../support/property.js';
import { grpc, header, json, rest, serve } from '../../support/worker.js';

/** Two values of each type: the model's input, and their little-endian bytes and JSON. */
const TYPES = [
  ['float', 'FP32', 'cdcccc3d 000080ff', '[0.1,-Infinity]'],
  ['double', 'FP64', '9a9999999999b93f 0000000000000080', '[0.1,-0.0]'],
  ['float16', 'FP16', '0038 fffb', '[0.5,-65504.0]'],
  ['int8', 'INT8', '80 7f', '[-128,127]'],
  ['int16', 'INT16', '0080 ff7f', '[-32768,32767]'],
  ['int32', 'INT32', '00000080 ffffff7f', '[-2147483648,2147483647]'],
  ['int64', 'INT64', 'feffffffffffffff ffffffffffffff7f', '[-2,9223372036854775807]'],
  ['uint8', 'UINT8', '01 ff', '[1,255]'],
  ['uint16', 'UINT16', '0100 ffff', '[1,65535]'],
  ['uint32', 'UINT32', '01000000 ffffffff', '[1,4294967295]'],
  ['uint64', 'UINT64', '0100000000000000 ffffffffffffffff', '[1,18446744073709551615]'],
  ['bool', 'BOOL', '01 00', '[true,false]'],
  ['string', 'BYTES', '05000000 efbbbf c3a9 00000000', '["\\ufeff\\u00e9",""]'],
];
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const everyType = (prefix = '') =>
  TYPES.map(([name, datatype, bytes]) => tensor(prefix + name, datatype, [1, 2], hex(bytes)));
const withInput = (name, data) =>
  binary(everyType().map((input) => (input.name === name ? { ...input, data } : input)));

const x = (...values) => tensor('x', 'FP32', [values.length / 2, 2], floats(...values));
const y = (...values) => ({ ...x(...values), name: 'y' });
const sized = (size, more = {}) => ({
  inputs: [{ ...x(1, 1), data: undefined, parameters: { binary_data_size: size }, ...more }],
});

describe.each(['', 'kservev2'])('base_handler with the envelope %j', (envelope) => {
  const served = (from, node = undefined) =>
    serve(modelDir({ from, handler: 'base_handler', config: node && { node } }), { envelope });
  let affine, identity;
  beforeAll(async () => {
    [affine, identity] = await Promise.all([served('affine'), served('every-type')]);
  });

  test('every datatype comes back byte for byte, also from a shared run', async () => {
    const { responses } = await identity.predict(binary(everyType()), binary(everyType()));
    expect(responses.map(outputsIn)).toEqual([everyType('same_'), everyType('same_')]);
    expect(responses[0].contentType).toBe('application/octet-stream');
  });

  test('bytes are read as the values that they stand for', async () => {
    const response = await identity.one(binary(everyType(), { outputs: [] }));
    expect(
      String(response.body)
        .replace(/\s/g, '')
        .match(/(?<="data":)\[.*?]/g),
    ).toEqual(TYPES.map(([, , , values]) => values));
    expect(header(response, LENGTH)).toBeUndefined();
  });

  test('values in JSON are written as their bytes', async () => {
    const inputs = TYPES.map(
      ([name, datatype, , data]) =>
        `{"name":"${name}","datatype":"${datatype}","shape":[1,2],"data":${data}}`,
    );
    const body = `{"inputs":[${inputs.join()}],"parameters":{"binary_data_output":true}}`;
    expect(outputsIn(await identity.one(rest(Buffer.from(body))))).toEqual(everyType('same_'));
  });

  test('each input and output has its own form, and only the named outputs come', async () => {
    const inputs = everyType().map((one) => (one.name === 'int8' ? { ...one, data: [3, 4] } : one));
    const outputs = [
      { name: 'same_int8' },
      { name: 'same_uint8', parameters: { binary_data: false } },
      { name: 'same_bool', parameters: { binary_data: true } },
    ];
    const parameters = { binary_data_output: true };
    expect(outputsIn(await identity.one(binary(inputs, { outputs, parameters })))).toEqual([
      tensor('same_int8', 'INT8', [1, 2], hex('03 04')),
      tensor('same_uint8', 'UINT8', [1, 2], [1, 255]),
      tensor('same_bool', 'BOOL', [1, 2], hex('01 00')),
    ]);
  });

  test('requests of one run get their own rows, whatever their content type', async () => {
    const { responses } = await affine.predict(
      binary([x(1, 0, 0, 1)]),
      binary([x(1, 1)], {}, { 'Content-Type': 'application/json' }),
      binary([x(2, 0)], {}, { 'Content-Type': 'text/plain' }),
      binary([x()]),
    );
    expect(responses.map(outputsIn)).toEqual([[y(1, 2, 3, 4)], [y(4, 6)], [y(2, 4)], [y()]]);
  });

  test('a classification comes as strings', async () => {
    const outputs = [{ name: 'y', parameters: { classification: 1, binary_data: true } }];
    expect(outputsIn(await affine.one(binary([x(1, 1)], { outputs })))).toEqual([
      tensor('y', 'BYTES', [1, 1], elements('6.000000:1')),
    ]);
  });

  test('gRPC, which has no header for the length, gets JSON', async () => {
    const body = {
      inputs: [tensor('x', 'FP32', [1, 2], [1, 1])],
      parameters: { binary_data_output: true },
    };
    expect(json(await affine.one(grpc(body))).outputs[0].data).toEqual([4, 6]);
  });

  const eight = floats(1, 1);
  const asking = (outputs) => binary([x(1, 1)], { outputs });
  test.each([
    [/is "9999", and the body has/, framed(sized(8), eight, { [LENGTH]: '9999' })],
    [/is "-1", and the body has/, framed(sized(8), eight, { [LENGTH]: '-1' })],
    [/5 bytes .* are not a JSON object/, framed(sized(8), eight, { [LENGTH]: '5' })],
    [/compressed with gzip/, framed(sized(8), eight, { 'Content-Encoding': 'gzip' })],
    [/is 12, and 8 bytes are left/, framed(sized(12), eight)],
    [/ends in 4 bytes that no input claims/, framed(sized(8), floats(1, 1, 1))],
    [/must be a number of bytes/, framed(sized(-8), eight)],
    [/both data and a binary_data_size/, framed(sized(8, { data: [2, 2] }), eight)],
    [/7 bytes are not a whole number of float32/, framed(sized(7), eight.subarray(1))],
    [/datatype must be one of/, framed(sized(8, { datatype: 'BF16' }), eight)],
    [/"INT32", and the model takes float32/, framed(sized(8, { datatype: 'INT32' }), eight)],
    [/not fit/, framed(sized(8, { shape: [1e9, 2] }), eight)],
    [/no output "z"; it gives "y"/, asking([{ name: 'z', parameters: { binary_data: true } }])],
    [/"outputs" must be a list/, asking({ name: 'y' })],
    [/shared memory/, asking([{ name: 'y', parameters: { shared_memory_region: 'r' } }])],
  ])('a request fails alone with %s', async (message, request) => {
    const { responses } = await affine.predict(request, binary([x(1, 1)]));
    expect([responses[0].status, json(responses[0])]).toEqual([400, v2Error(400, message)]);
    expect(outputsIn(responses[1])).toEqual([y(4, 6)]);
  });

  test.each([
    ['bool', '01 02', /must be 0 or 1/],
    ['string', '01000000 61 05000000 62', /element 2 runs past/],
    ['string', '01000000 61 0000', /element 2 runs past/],
    ['string', '01000000 61 01000000 ff', /not UTF-8/],
    ['string', '01000000 61', /1 values do not fit the shape \[1, 2]/],
  ])('%s with the bytes %s is refused by its name', async (name, bytes, message) => {
    const error = json(await identity.one(withInput(name, hex(bytes))));
    expect(error).toEqual(v2Error(400, message));
    expect(error.error).toContain(`"${name}": `);
  });

  test('any bytes after the JSON get an answer or a 400', async () => {
    const datatype = fc.constantFrom(...TYPES.map(([, name]) => name));
    const shape = fc.array(fc.integer({ min: -1, max: 3 }), { maxLength: 3 });
    const tail = fc.uint8Array({ maxLength: 16 }).map((bytes) => Buffer.from(bytes));
    await checkProperty(
      fc.asyncProperty(datatype, shape, tail, async (datatype, shape, bytes) => {
        const response = await affine.one(framed(sized(bytes.length, { datatype, shape }), bytes));
        expect([200, 400]).toContain(response.status);
      }),
    );
  });

  test('the elements of BYTES count as objects', async () => {
    const worker = await served('every-type', { maxObjects: 200 });
    const { responses } = await worker.predict(
      withInput('string', Buffer.alloc(4 * 200)),
      binary(everyType()),
    );
    expect(json(responses[0])).toEqual(v2Error(400, /node.maxObjects allows 200/));
    expect(outputsIn(responses[1])).toEqual(everyType('same_'));
  });

  test('an answer in bytes is held to the limits before the model runs', async () => {
    const worker = await served('every-type', { maxResponseSize: 2000 });
    const rows = (count, name) =>
      binary(
        everyType().map((input) => ({
          ...input,
          shape: [count, 2],
          data: Buffer.concat(Array(count).fill(input.data)),
        })),
        { outputs: [{ name, parameters: { binary_data: true } }] },
      );
    // In JSON, each of these values would take two bytes or more.
    expect(outputsIn(await worker.one(rows(600, 'same_int8')))[0].data).toHaveLength(1200);
    expect(json(await worker.one(rows(200, 'same_double')))).toEqual(v2Error(413, /3200 bytes/));
  });
});

describe("a handler of one's own under kservev2", () => {
  const served = (answer, node = {}) =>
    serve(
      modelDir({
        config: { node },
        files: { 'handler.ts': `export const handle = (data) => data?.map(${answer})` },
      }),
      { envelope: 'kservev2' },
    );

  test('gets bytes as the lists that JSON gives, and its lists leave as bytes', async () => {
    const worker = await served('({ data }) => data.map(([a, b]) => a + b)');
    const sent = binary([tensor('n', 'INT64', [1, 2], hex('0100000000000000 0200000000000000'))]);
    expect(outputsIn(await worker.one(sent))).toEqual([
      tensor('n', 'INT64', [1], hex('0300000000000000')),
    ]);
  });

  test('passes bytes that are not text both ways', async () => {
    const input = tensor('file', 'BYTES', [2], elements(hex('ff00fe'), 'é'));
    const worker = await served('({ data }) => data');
    expect(outputsIn(await worker.one(binary([input])))).toEqual([input]);
  });

  test('the lists that bytes unfold to count as objects, and so do their values', async () => {
    const worker = await served('({ data }) => data.length', { maxObjects: 100 });
    const zeros = (...shape) =>
      binary([tensor('n', 'UINT8', shape, Buffer.alloc(shape[0] * shape[1]))], { outputs: [] });
    const { responses } = await worker.predict(zeros(100, 1), zeros(1, 3200), zeros(2, 1000));
    expect(responses.slice(0, 2).map(json)).toEqual(Array(2).fill(v2Error(400, /allows 100/)));
    expect(outputsIn(responses[2])[0].data).toEqual([2]);
  });

  test('bytes beyond the size limit fail their own request', async () => {
    const worker = await served('({ data: [n] }) => new Float32Array(n)', {
      maxResponseSize: 2000,
    });
    const { responses } = await worker.predict(
      ...[501, 495, 400].map((count) => binary([tensor('n', 'INT32', [1], [count])])),
    );
    expect(responses.slice(0, 2).map(json)).toEqual(Array(2).fill(v2Error(500, /than 2000 bytes/)));
    expect(header(responses[1], LENGTH)).toBeUndefined();
    expect(outputsIn(responses[2])[0].data).toEqual(Buffer.alloc(1600));
  });
});
