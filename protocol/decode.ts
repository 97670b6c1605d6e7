import { FrameSplitter } from './frame-splitter.js';
import { MESSAGE, REPLY } from './grammar.js';
import { RequestHeaders } from './headers.js';
import {
  END_OF_LIST,
  LOAD_COMMAND,
  type InferenceRequest,
  type InferenceResponse,
  type LoadMessage,
  type Message,
  type Reply,
} from './messages.js';

/** Decodes what the frontend sends. */
export class MessageDecoder {
  private readonly splitter = new FrameSplitter(MESSAGE);

  /**
   * Returns the messages that `chunk` completes. They may share its memory, so do not reuse it.
   * @throws ProtocolError
   */
  push(chunk: Buffer): Message[] {
    return this.splitter.push(chunk).map(readMessage);
  }
}

/** Decodes one whole frame from the frontend. */
export function readMessage(frame: Buffer): Message {
  const reader = new Reader(frame, 1);
  return frame[0] === LOAD_COMMAND
    ? readLoad(reader)
    : { type: 'predict', requests: reader.list(readRequest) };
}

/** Decodes what a worker sends. */
export class ReplyDecoder {
  private readonly splitter = new FrameSplitter(REPLY);

  /**
   * Returns the replies that `chunk` completes. They may share its memory, so do not reuse it.
   * @throws ProtocolError
   */
  push(chunk: Buffer): Reply[] {
    return this.splitter.push(chunk).map((frame) => {
      const reader = new Reader(frame, 0);
      return { code: reader.int(), message: reader.text(), responses: reader.list(readResponse) };
    });
  }
}

function readLoad(reader: Reader): LoadMessage {
  const head = { modelName: reader.text(), modelPath: reader.text(), batchSize: reader.int() };
  const handler = reader.text();
  const gpu = reader.int();
  return {
    type: 'load',
    ...head,
    handler,
    gpuId: gpu < 0 ? null : gpu,
    envelope: reader.text(),
    limitMaxImagePixels: reader.byte() !== 0,
  };
}

function readRequest(reader: Reader): InferenceRequest {
  return {
    id: reader.text(),
    headers: reader.headers(),
    parameters: reader.list(() => ({
      name: reader.text(),
      contentType: reader.text(),
      value: reader.bytes(),
    })),
  };
}

function readResponse(reader: Reader): InferenceResponse {
  return {
    id: reader.text(),
    contentType: reader.text(),
    status: reader.int(),
    phrase: reader.text(),
    headers: Array.from({ length: reader.int() }, () => [reader.text(), reader.text()]),
    body: reader.bytes(),
  };
}

/** Reads a whole frame, whose lengths the splitter has already checked. */
class Reader {
  constructor(
    private readonly frame: Buffer,
    private at: number,
  ) {}

  byte(): number {
    return this.frame.readUInt8(this.at++);
  }

  int(): number {
    this.at += 4;
    return this.frame.readInt32BE(this.at - 4);
  }

  text(): string {
    return this.frame.toString('utf8', this.skipField(), this.at);
  }

  bytes(): Buffer {
    return this.frame.subarray(this.skipField(), this.at);
  }

  headers(): RequestHeaders {
    const start = this.at;
    while (!this.endsList()) this.skipField();
    return new RequestHeaders(this.frame, start, this.at - 4);
  }

  list<Item>(readItem: (reader: Reader) => Item): Item[] {
    const items: Item[] = [];
    while (!this.endsList()) items.push(readItem(this));
    return items;
  }

  /** Returns where the field's data starts. */
  private skipField(): number {
    const length = this.int();
    this.at += length;
    return this.at - length;
  }

  private endsList(): boolean {
    if (this.frame.readInt32BE(this.at) !== END_OF_LIST) return false;
    this.at += 4;
    return true;
  }
}
