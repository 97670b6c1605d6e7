import { readMessage } from './decode.js';
import { FrameSplitter } from './frame-splitter.js';
import { MESSAGE } from './grammar.js';
import type { Message } from './messages.js';

const BLOCK_BYTES = 2 ** 17;
const LEAST_ROOM = 2 ** 14;

/**
 * A decoder that says where to read the socket to, so that a large body lands in one piece and is
 * never copied. Its memory is not reused: a handler may keep a body.
 */
export class Inbox {
  private readonly splitter = new FrameSplitter(MESSAGE);
  private spare: Buffer = Buffer.alloc(0);

  /** Where the next bytes belong. */
  room(): Buffer {
    const { splitter } = this;
    if (this.spare.length < splitter.bytesAwaited + LEAST_ROOM) {
      // Doubling keeps a batch of many large bodies from being moved once for each. Memory that is
      // never written to costs nothing.
      const size = 2 * splitter.bytesHeld + splitter.bytesAwaited + BLOCK_BYTES;
      this.spare = splitter.moveTo(Buffer.allocUnsafeSlow(size));
    }
    return this.spare;
  }

  /**
   * Takes `count` bytes from the start of the room, and returns the messages that they complete.
   * @throws ProtocolError
   */
  take(count: number): Message[] {
    const chunk = this.spare.subarray(0, count);
    this.spare = this.spare.subarray(count);
    return this.splitter.push(chunk).map(readMessage);
  }
}
