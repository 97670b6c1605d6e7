import { describe, expect, test } from 'vitest';
import {
  encodeMessage,
  encodeReply,
  MessageDecoder,
  ProtocolError,
  ReplyDecoder,
  RequestHeaders,
} from '../../protocol/index.js';
import { readFixture } from '../support/files.js';
import { field, int, predictFrame } from '../support/frames.js';

const vectors = readFixture('wire/vectors.json');
const requestOf = (name) =>
  Buffer.from(vectors.find((vector) => vector.name === name).request_hex, 'hex');

function roundTrip(Decoder, encode, chunks) {
  const decoder = new Decoder();
  return Buffer.concat(chunks.flatMap((chunk) => decoder.push(chunk)).map(encode)).toString('hex');
}

describe.each(vectors)('the recorded exchange $name', ({ request_hex, response_hex }) => {
  test.each([
    ['request', MessageDecoder, encodeMessage, request_hex],
    ['replies', ReplyDecoder, encodeReply, response_hex.join('')],
  ])(
    'has its %s encoded again to the same bytes, wherever it is split',
    (_, Decoder, encode, hex) => {
      const bytes = Buffer.from(hex, 'hex');
      for (let at = 0; at <= bytes.length; at++) {
        expect(roundTrip(Decoder, encode, [bytes.subarray(0, at), bytes.subarray(at)])).toBe(hex);
      }
      expect(
        roundTrip(
          Decoder,
          encode,
          [...bytes].map((byte) => Buffer.of(byte)),
        ),
      ).toBe(hex);
      expect(
        roundTrip(Decoder, encode, [Buffer.concat([bytes, bytes, bytes.subarray(0, 3)])]),
      ).toBe(hex + hex);
    },
  );
});

test('a load message has the fields that the frontend sent', () => {
  expect(new MessageDecoder().push(requestOf('load_envelope'))).toEqual([
    {
      type: 'load',
      modelName: 'env',
      modelPath: '/tmp/models/cd689fe6c3dc447f977741fc170ed54b',
      batchSize: 1,
      handler: 'handler.py',
      gpuId: null,
      envelope: 'kserve',
      limitMaxImagePixels: true,
    },
  ]);
});

test('only letters have a case in a header name, and any name can be looked up', () => {
  const headers = RequestHeaders.from({ 'a^': '1', 'X-é': '2' });
  expect(['A^', 'a~', 'x-é', 'x-è'].map((name) => headers.get(name))).toEqual([
    '1',
    undefined,
    '2',
    undefined,
  ]);
});

test('headers ignore case, but an exact name wins', () => {
  const headers = RequestHeaders.from([
    ['Explain', 'True'],
    ['explain', 'False'],
    ['X-Thing', 'é'],
  ]);
  expect(['explain', 'x-thing', 'absent'].map((name) => headers.get(name))).toEqual([
    'False',
    'é',
    undefined,
  ]);
});

test.each([
  ['an unknown command', Buffer.from('X'), /Unknown command 0x58/],
  ['a negative length', Buffer.concat([Buffer.from('I'), int(-2)]), /length of -2/],
  [
    'a list end where a value belongs',
    Buffer.concat([Buffer.from('I'), field('id'), field('name'), int(-1)]),
    /length of -1/,
  ],
  ['a huge length', Buffer.concat([Buffer.from('L'), int(2 ** 31 - 1)]), /length of 2147483647/],
])('%s is refused at once', (_, bytes, message) => {
  expect(() => new MessageDecoder().push(bytes)).toThrow(ProtocolError);
  expect(() => new MessageDecoder().push(bytes)).toThrow(message);
});

test('nothing is allocated for a length before its bytes arrive', () => {
  const before = process.memoryUsage().arrayBuffers;
  const decoder = new MessageDecoder();
  expect(decoder.push(Buffer.concat([Buffer.from('I'), int(2 ** 30), Buffer.alloc(10)]))).toEqual(
    [],
  );
  expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(2 ** 20);
});

test('a frame of many fields in many chunks is not scanned again for each chunk', () => {
  const headers = Array.from({ length: 200_000 }, () => ['name', 'value']);
  const frame = predictFrame([{ id: 'a', headers, parameters: [] }]);
  const decoder = new MessageDecoder();
  const start = performance.now();
  const messages = [];
  for (let at = 0; at < frame.length; at += 30)
    messages.push(...decoder.push(frame.subarray(at, at + 30)));
  // Starting over for each of the 113,000 chunks would read 2e10 lengths.
  expect(performance.now() - start).toBeLessThan(5000);
  expect([...messages[0].requests[0].headers]).toHaveLength(200_000);
});
