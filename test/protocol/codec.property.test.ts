import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  encodeMessage,
  encodeReply,
  MessageDecoder,
  ProtocolError,
  ReplyDecoder,
} from '../../protocol/index.js';
import { Inbox } from '../../protocol/inbox.js';
import { predictFrame, replyFrame } from '../support/frames.js';
import { checkProperty } from '../support/property.js';

const text = fc.string({ unit: 'binary', maxLength: 12 });
const bytes = fc.uint8Array().map((array) => Buffer.from(array));
const few = (item) => fc.array(item, { maxLength: 4 });
const headers = few(fc.tuple(text, text));
const batch = few(
  fc.record({
    id: text,
    headers,
    parameters: few(fc.record({ name: text, contentType: text, value: bytes })),
  }),
);
const response = fc.record({
  id: text,
  contentType: text,
  status: fc.integer(),
  phrase: text,
  headers,
  body: bytes,
});
const reply = fc.record({ code: fc.integer(), message: text, responses: few(response) });
const cuts = fc.array(fc.nat());

function decodeInPieces(decoder, stream, points) {
  const bounds = [0, ...points.map((point) => point % (stream.length + 1)).sort((a, b) => a - b)];
  return bounds.flatMap((start, index) => decoder.push(stream.subarray(start, bounds[index + 1])));
}

test('any batches, cut anywhere, decode to what was sent and encode to the same bytes', () =>
  checkProperty(
    fc.property(few(batch), cuts, (batches, points) => {
      const frames = batches.map(predictFrame);
      const messages = decodeInPieces(new MessageDecoder(), Buffer.concat(frames), points);
      const plain = messages.map(({ requests }) =>
        requests.map((request) => ({ ...request, headers: [...request.headers] })),
      );
      expect(plain).toEqual(batches);
      expect(messages.map(encodeMessage)).toEqual(frames);
    }),
  ));

test('any replies, cut anywhere, decode to what was sent and encode to the same bytes', () =>
  checkProperty(
    fc.property(few(reply), cuts, (replies, points) => {
      const frames = replies.map(replyFrame);
      expect(decodeInPieces(new ReplyDecoder(), Buffer.concat(frames), points)).toEqual(replies);
      expect(replies.map(encodeReply)).toEqual(frames);
    }),
  ));

test('a damaged frame is decoded, awaited or refused, and never throws anything else', () =>
  checkProperty(
    fc.property(batch, fc.nat(), fc.nat(255), cuts, (requests, at, byte, points) => {
      const frame = predictFrame(requests);
      frame[at % frame.length] = byte;
      try {
        decodeInPieces(new MessageDecoder(), frame, points).forEach(encodeMessage);
      } catch (error) {
        expect(error).toBeInstanceOf(ProtocolError);
      }
    }),
  ));

// Sizes on both sides of the inbox's blocks.
const bodies = fc.array(
  fc
    .tuple(fc.oneof(fc.nat(100), fc.nat(400_000)), fc.nat(250))
    .map(([size, seed]) =>
      Buffer.alloc(size, Buffer.from([seed, seed + 1, seed + 2, 255, 255, 255, 255])),
    ),
  { maxLength: 4 },
);
const requestsWith = (values) =>
  values.map((value) => ({
    id: 'a',
    headers: [],
    parameters: [{ name: 'body', contentType: '', value }],
  }));

test('bodies read into the inbox, in any portions, arrive whole and are never overwritten', () =>
  checkProperty(
    fc.property(
      few(bodies),
      fc.array(fc.integer({ min: 1, max: 300_000 })),
      (batches, portions) => {
        const stream = Buffer.concat(batches.map((values) => predictFrame(requestsWith(values))));
        const [inbox, messages] = [new Inbox(), []];
        for (let [at, read] = [0, 0]; at < stream.length; read++) {
          const count = stream.copy(inbox.room(), 0, at, at + (portions[read] ?? 65_536));
          messages.push(...inbox.take(count));
          at += count;
        }
        const received = messages.map(({ requests }) =>
          requests.map(({ parameters }) => parameters[0].value),
        );
        expect(received.map((values) => values.length)).toEqual(
          batches.map((values) => values.length),
        );
        expect(received.flat().every((value, at) => value.equals(batches.flat()[at]))).toBe(true);
      },
    ),
  ));

test('a large body stays where it was read to, and later ones go elsewhere', () => {
  const frame = predictFrame(requestsWith([Buffer.alloc(2 ** 22, 7)]));
  const inbox = new Inbox();
  let at = frame.copy(inbox.room(), 0, 0, 1000);
  inbox.take(at);
  const { buffer } = inbox.room();
  let messages = [];
  while (at < frame.length) {
    const count = frame.copy(inbox.room(), 0, at, at + 65_536);
    messages = inbox.take(count);
    at += count;
  }
  expect(messages[0].requests[0].parameters[0].value.buffer === buffer).toBe(true);
  expect(inbox.room().buffer === buffer).toBe(false);
});
