import { expect, test } from 'vitest';
import { TooDeepError } from '../../../src/formats/values/limits.js';
import { acceptsMsgpack, decodeBody } from '../../../src/formats/values/media.js';
import { encodeMsgpack, parseMsgpack } from '../../../src/formats/values/msgpack.js';
import { toTensor } from '../../../src/formats/tensor/to-tensor.js';
import { readFixture } from '../../support/files.js';

test.each([
  ['application/json', Buffer.from('\ufeff{"a":1}')],
  ['Application/JSON', Buffer.from('{"a":1}\r\n')],
  ['application/x+json', Buffer.from('{"a":1}')],
  ['application/json', Buffer.from('\ufeff{"a":1}', 'utf16le')],
  ['application/x-msgpack', Buffer.from('81a16101', 'hex')],
])('%s is read like clean JSON', (type, body) => expect(decodeBody(type, body)).toEqual({ a: 1 }));

test.each([
  ['application/json', Buffer.from('{"a":')],
  ['application/jsonl', Buffer.from('1')],
  ['text/plain', Buffer.from([0x61, 0xff])],
  ['application/msgpack', Buffer.from('ddffffffff', 'hex')],
  ['application/msgpack', Buffer.from('d4000101', 'hex')],
])('what %s cannot decode stays bytes', (type, body) => expect(decodeBody(type, body)).toBe(body));

test("what Python's msgpack wrote is read, and written again to the same values", () => {
  const entries = [
    ['text', 'é'],
    ['list', [1, -2, 0.5, null, true]],
    ['bytes', Buffer.from([0, 255])],
    ['wide', 2 ** 40],
    ['huge', 2n ** 64n - 1n],
    ['__proto__', { a: [] }],
  ];
  const value = parseMsgpack(Buffer.from(readFixture('expected.json').msgpack, 'hex'));
  expect(Object.entries(value)).toEqual(entries);
  expect(Object.entries(parseMsgpack(encodeMsgpack(value)))).toEqual(entries);
});

test('a typed array is its raw bytes in MessagePack', () => {
  expect(encodeMsgpack(Float32Array.of(0, 1, -2).subarray(1)).toString('hex')).toBe(
    'c4080000803f000000c0',
  );
});

test('MessagePack nesting is limited to 512 levels', () => {
  const nested = (depth) => Buffer.concat([Buffer.alloc(depth, 0x91), Buffer.of(0)]);
  expect(parseMsgpack(nested(512))).toBeInstanceOf(Array);
  expect(() => decodeBody('application/msgpack', nested(513))).toThrow(TooDeepError);
});

test.each([
  ['application/msgpack', true],
  ['application/json;q=0.5, application/msgpack', true],
  ['application/json, application/msgpack;q=0.5', false],
  ['application/msgpack;q=0', false],
  ['*/*', false],
])('Accept: %s asks for MessagePack: %s', (accept, expected) =>
  expect(acceptsMsgpack(accept)).toBe(expected),
);

test.each([
  [[[1, 2], [3]], 'float32', /uneven/],
  [[1, [2]], 'float32', /uneven/],
  [[300], 'uint8', /300 is not a valid uint8/],
  [[1.5], 'int64', /1.5 is not a valid int64/],
  [[-1], 'uint64', /-1 is not a valid uint64/],
  [['1'], 'float32', /'1' is not a valid float32/],
])('%j is not made into a tensor of %s', (nested, type, message) =>
  expect(() => toTensor(nested, type)).toThrow(message),
);
