import {
  END_OF_LIST,
  LOAD_COMMAND,
  PREDICT_COMMAND,
  type Message,
  type Reply,
} from './messages.js';

/** A number is written as an integer; text and bytes as a length and then the data. */
type Part = number | string | Uint8Array;

/** Encodes what the frontend sends. */
export function encodeMessage(message: Message): Buffer {
  if (message.type === 'load') {
    const { modelName, modelPath, batchSize, handler, gpuId, envelope } = message;
    return Buffer.concat([
      Uint8Array.of(LOAD_COMMAND),
      write([modelName, modelPath, batchSize, handler, gpuId ?? -1, envelope]),
      Uint8Array.of(message.limitMaxImagePixels ? 1 : 0),
    ]);
  }
  const parts: Part[] = [];
  for (const request of message.requests) {
    parts.push(request.id);
    for (const [name, value] of request.headers) parts.push(name, value);
    parts.push(END_OF_LIST);
    for (const { name, contentType, value } of request.parameters) {
      parts.push(name, contentType, value);
    }
    parts.push(END_OF_LIST);
  }
  parts.push(END_OF_LIST);
  const frame = write(parts, 1);
  frame[0] = PREDICT_COMMAND;
  return frame;
}

/** Encodes what a worker sends. A string body is written as UTF-8. */
export function encodeReply(reply: Reply<Uint8Array | string>): Buffer {
  return encodeReplyInto(reply, fresh);
}

/** @param memoryOf Gives exactly as many bytes as it is asked for. */
export function encodeReplyInto(
  reply: Reply<Uint8Array | string>,
  memoryOf: (size: number) => Buffer,
): Buffer {
  const parts: Part[] = [reply.code, reply.message];
  for (const { id, contentType, status, phrase, headers, body } of reply.responses) {
    parts.push(id, contentType, status, phrase, headers.length);
    for (const [name, value] of headers) parts.push(name, value);
    parts.push(body);
  }
  parts.push(END_OF_LIST);
  return write(parts, 0, memoryOf);
}

function fresh(size: number): Buffer {
  return Buffer.allocUnsafe(size);
}

function write(parts: Part[], start = 0, memoryOf = fresh): Buffer {
  let size = start;
  for (const part of parts) size += typeof part === 'number' ? 4 : 4 + Buffer.byteLength(part);

  const frame = memoryOf(size);
  let at = start;
  for (const part of parts) {
    if (typeof part === 'number') {
      at = frame.writeInt32BE(part, at);
    } else if (typeof part === 'string') {
      const length = part === '' ? 0 : frame.write(part, at + 4);
      at = frame.writeInt32BE(length, at) + length;
    } else {
      frame.set(part, at + 4);
      at = frame.writeInt32BE(part.length, at) + part.length;
    }
  }
  return frame;
}
