import { markAsUntransferable } from 'node:worker_threads';
import { readMessage } from './decode.js';
import { FrameSplitter } from './frame-splitter.js';
import { MESSAGE } from './grammar.js';
import type { Message } from './messages.js';

const BLOCK_BYTES = 2 ** 17;
const LEAST_ROOM = 2 ** 14;

/**
 * A decoder that says where to read the socket to, so that a large body lands in one piece, and only
 * its start is ever moved. Its memory is not reused: a handler may keep a body.
 */
export class Inbox {
  private readonly splitter = new FrameSplitter(MESSAGE);
  private spare: Buffer = Buffer.alloc(0);

  /** Where the next bytes belong. */
  room(): Buffer {
    const { bytesHeld, bytesAwaited } = this.splitter;
    // A small body that a handler keeps must not keep a large one's block alive.
    const followsLarge = bytesHeld === 0 && this.spare.buffer.byteLength > 4 * BLOCK_BYTES;
    if (followsLarge || this.spare.length < bytesAwaited + LEAST_ROOM) {
      // Doubling keeps a batch of many large bodies from being moved once for each. Memory that is
      // never written to costs nothing.
      const block = Buffer.allocUnsafeSlow(2 * bytesHeld + bytesAwaited + BLOCK_BYTES);
      // The socket goes on writing to it, so a handler must not hand it over to another thread.
      markAsUntransferable(block.buffer);
      this.spare = this.splitter.moveTo(block);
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
