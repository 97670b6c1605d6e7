import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parseJson } from '../../../src/formats/values/json-read.js';
import { stringifyJson } from '../../../src/formats/values/json-write.js';
import { decodeBody } from '../../../src/formats/values/media.js';
import { encodeMsgpack, parseMsgpack } from '../../../src/formats/values/msgpack.js';
import { checkProperty } from '../../support/property.js';

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.constantFrom('__proto__', 'NaN', '"12345678901234567890', '\\'),
);
const wide = fc.oneof(fc.bigInt(2n ** 53n, 2n ** 64n - 1n), fc.bigInt(-(2n ** 63n), -(2n ** 53n)));
const treeOf = (number) =>
  fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(text, wide, number, fc.maxSafeInteger(), fc.boolean(), fc.constant(null)),
      fc.array(tie('value'), { maxLength: 4 }),
      fc.array(fc.tuple(text, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
    ),
  })).value;

test('JSON gives back every value unchanged, as ASCII', () =>
  checkProperty(
    fc.property(treeOf(fc.double()), fc.constantFrom(0, 2), (value, indent) => {
      const written = stringifyJson(value, { indent });
      expect(written).toMatch(/^[\n -~]*$/);
      expect(parseJson(written)).toEqual(value);
    }),
  ));

test('ordinary JSON means the same to the native parser', () =>
  checkProperty(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), (value) => {
      expect(JSON.parse(stringifyJson(value))).toEqual(value);
    }),
  ));

test('text that the native parser refuses is refused, unless it holds a Python constant', () =>
  checkProperty(
    fc.property(
      fc.array(fc.constantFrom(...'{}[]",:\\-.e0 ', '12345678901234567890', 'null'), {
        maxLength: 8,
      }),
      (tokens) => {
        const accepts = (parse) => {
          try {
            return parse(tokens.join('')) !== undefined;
          } catch {
            return false;
          }
        };
        expect(accepts(parseJson)).toBe(accepts(JSON.parse));
      },
    ),
  ));

test('a float32 reads back as itself, from at most nine digits', () =>
  checkProperty(
    fc.property(fc.float(), (value) => {
      const written = stringifyJson(Float32Array.of(value));
      expect(Math.fround(parseJson(written)[0])).toBe(value);
      expect(written.replace(/e.*|\D/g, '').replace(/^0+|0+$/g, '').length).toBeLessThanOrEqual(9);
    }),
  ));

test('MessagePack gives back every value unchanged', () =>
  checkProperty(
    fc.property(treeOf(fc.double().filter((value) => !Object.is(value, -0))), (value) => {
      expect(parseMsgpack(encodeMsgpack(value))).toEqual(value);
    }),
  ));

test('any bytes of any type decode to a value, or stay as they are', () =>
  checkProperty(
    fc.property(
      fc.uint8Array({ maxLength: 40 }),
      fc.constantFrom('application/json', 'application/msgpack', 'text/plain'),
      (bytes, type) => {
        expect(decodeBody(type, Buffer.from(bytes))).not.toBeUndefined();
      },
    ),
  ));
