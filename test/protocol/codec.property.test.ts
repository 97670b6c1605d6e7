import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  encodeMessage,
  encodeReply,
  MessageDecoder,
  ProtocolError,
  ReplyDecoder,
} from '../../protocol/index.js';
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
