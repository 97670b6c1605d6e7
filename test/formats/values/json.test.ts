import { expect, test } from 'vitest';
import { fromFloat16, toFloat16 } from '../../../src/formats/tensor/float16.js';
import { parseJson } from '../../../src/formats/values/json-read.js';
import { stringifyJson } from '../../../src/formats/values/json-write.js';
import {
  TooDeepError,
  TooLargeError,
  UnsupportedValueError,
} from '../../../src/formats/values/limits.js';
import { readFixture } from '../../support/files.js';

const python = readFixture('expected.json');
const compact = (value) => stringifyJson(value, { indent: 0 });
const nested = (depth) => '['.repeat(depth) + ']'.repeat(depth);

test.each([
  ['9007199254740991', 9007199254740991],
  ['9007199254740993', 9007199254740993n],
  ['{"a":[-18446744073709551615]}', { a: [-18446744073709551615n] }],
  ['[NaN,Infinity,-Infinity]', [NaN, Infinity, -Infinity]],
  ['["NaN \\" 12345678901234567890",NaN]', ['NaN " 12345678901234567890', NaN]],
  ['[0.12345678901234566,1e+300]', [0.12345678901234566, 1e300]],
])('%s is read and written exactly', (text, value) => {
  expect(parseJson(text)).toEqual(value);
  expect(compact(value)).toBe(text);
});

test.each([
  '{NaN:1}',
  '-NaN',
  '[1NaN]',
  '012345678901234567890',
  '{12345678901234567890:1}',
  '[NaN',
  '9'.repeat(5000),
  '',
])('malformed text %# is refused', (text) => expect(() => parseJson(text)).toThrow(SyntaxError));

test.each(['{"__proto__":{"a":1}}', '{"__proto__":{"a":NaN}}'])(
  'in %s the key is plain data',
  (text) => {
    expect(Object.getPrototypeOf(parseJson(text))).toBe(Object.prototype);
    expect(compact(parseJson(text))).toBe(text);
  },
);

test('nesting is limited to 512 levels, and brackets in strings do not count', () => {
  expect(compact(parseJson(nested(512)))).toBe(nested(512));
  expect(() => parseJson(nested(513))).toThrow(TooDeepError);
  expect(parseJson(`"\\"${nested(600)}"`)).toBe(`"${nested(600)}`);
});

test("doubles are written as Python's json writes them", () => {
  for (const [hex, text] of python.doubles)
    expect(compact(Buffer.from(hex, 'hex').readDoubleBE())).toBe(text);
});

test("float32 values are written with NumPy's shortest digits", () => {
  for (const [hex, text] of python.floats)
    expect(compact(Float32Array.of(Buffer.from(hex, 'hex').readFloatBE()))).toBe(`[${text}]`);
});

test('halves are rounded and read as NumPy does', () => {
  for (const [value, bits, read] of python.halves)
    expect([toFloat16(value), fromFloat16(bits)]).toEqual([bits, read]);
});

test('a Map keeps its order, tensors stay on one line, and the rest is indented by two', () => {
  const value = new Map<unknown, unknown>([
    [9, { type: 'int64', dims: [2, 2], data: BigInt64Array.of(1n, 2n, 3n, 2n ** 60n) }],
    [1, [{ type: 'bool', dims: [2], data: Uint8Array.of(0, 1) }, {}, 'é\u007f']],
    ['when', new Date(0)],
    ['absent', undefined],
  ]);
  expect(stringifyJson(value)).toBe(
    '{\n  "9": [[1,2],[3,1152921504606846976]],\n  "1": [\n    [false,true],\n    {},\n    "\\u00e9\\u007f"\n  ],\n  "when": "1970-01-01T00:00:00.000Z"\n}',
  );
});

const cycle = { next: {} };
cycle.next = cycle;

test.each([
  ['a Set', new Set([1])],
  ['a function', { run() {} }],
  ['a promise', [Promise.resolve()]],
  ['an error', { error: new Error('x') }],
  ['a hole', [undefined]],
  ['an invalid date', new Date(NaN)],
  ['a Map with an object for a key', new Map([[{}, 1]])],
  ['a tensor with too few values', { type: 'float32', dims: [3], data: new Float32Array(2) }],
  ['a cycle', cycle],
])('%s is refused, not written as something else', (_, value) => {
  expect(() => stringifyJson(value)).toThrow(UnsupportedValueError);
});

test('a result that indenting would blow up is refused before it is written', () => {
  const value = parseJson(`${'['.repeat(500)}${'0,'.repeat(1e6)}0${']'.repeat(500)}`);
  expect(() => stringifyJson(value, { maxBytes: 6_553_500 })).toThrow(TooLargeError);
});
