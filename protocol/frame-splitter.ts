// A frame does not state its length, so its end is found by following its length prefixes. Rules:
//
// - Each byte is looked at no more than once, however the stream is cut into chunks.
// - `push` allocates nothing on the word of a length prefix, only for bytes that have arrived.
// - A frame inside one chunk is not copied, nor is one whose chunks lie side by side in memory, as
//   `moveTo` can arrange. Any other is copied once.

import { LOAD, PREDICT, type Step } from './grammar.js';
import { END_OF_LIST, LOAD_COMMAND, PREDICT_COMMAND, ProtocolError } from './messages.js';

const MAX_FIELD_BYTES = 2 ** 30;

export class FrameSplitter {
  private step: Step;
  /** Earlier chunks of the unfinished frame. */
  private parts: Buffer[] = [];
  private bytesToSkip = 0;
  private pairFieldsLeft = 0;
  private integer = 0;
  private integerBytes = 0;

  constructor(private readonly first: Step) {
    this.step = first;
  }

  /** Returns the frames that `chunk` completes. The caller must not reuse the chunk's memory. */
  push(chunk: Buffer): Buffer[] {
    const frames: Buffer[] = [];
    let frameStart = 0;
    let at = 0;
    for (;;) {
      const skipped = Math.min(this.bytesToSkip, chunk.length - at);
      at += skipped;
      this.bytesToSkip -= skipped;
      if (this.bytesToSkip > 0) break;

      const step = this.step;
      if (step.kind === 'done') {
        frames.push(this.finishFrame(chunk.subarray(frameStart, at)));
        frameStart = at;
      } else if (at === chunk.length) {
        break;
      } else if (step.kind === 'skip') {
        this.bytesToSkip = step.bytes;
        this.step = step.next;
      } else if (step.kind === 'command') {
        this.step = grammarOf(chunk.readUInt8(at++));
      } else if (this.integerBytes === 0 && at + 4 <= chunk.length) {
        this.takeLength(step, chunk.readInt32BE(at));
        at += 4;
      } else {
        this.integer = (this.integer << 8) | chunk.readUInt8(at++);
        this.integerBytes = (this.integerBytes + 1) % 4;
        if (this.integerBytes === 0) this.takeLength(step, this.integer);
      }
    }
    if (frameStart < chunk.length) this.hold(chunk.subarray(frameStart));
    return frames;
  }

  /** How many bytes of the unfinished frame have come. */
  get bytesHeld(): number {
    return this.parts.reduce((sum, part) => sum + part.length, 0);
  }

  /** How many more are sure to come. */
  get bytesAwaited(): number {
    return this.bytesToSkip;
  }

  /** Moves the unfinished frame to the start of `memory`. Gives the rest, for its next chunks. */
  moveTo(memory: Buffer): Buffer {
    const size = this.parts.reduce((at, part) => at + part.copy(memory, at), 0);
    this.parts = size > 0 ? [memory.subarray(0, size)] : [];
    return memory.subarray(size);
  }

  private hold(part: Buffer): void {
    const last = this.parts.at(-1);
    if (last?.buffer === part.buffer && last.byteOffset + last.length === part.byteOffset) {
      const length = last.length + part.length;
      this.parts[this.parts.length - 1] = Buffer.from(last.buffer, last.byteOffset, length);
    } else {
      this.parts.push(part);
    }
  }

  private takeLength(step: Extract<Step, { kind: 'field' | 'pairs' }>, length: number): void {
    const inPairs = this.pairFieldsLeft > 0;
    if (length === END_OF_LIST && !inPairs && step.kind === 'field' && step.afterList) {
      this.step = step.afterList;
      return;
    }
    if (length < 0 || length > MAX_FIELD_BYTES) {
      throw new ProtocolError(
        `A frame states a length of ${length}; lengths run from 0 to ${MAX_FIELD_BYTES}`,
      );
    }
    if (step.kind === 'pairs' && !inPairs) {
      this.pairFieldsLeft = 2 * length;
    } else {
      this.bytesToSkip = length;
      if (inPairs) this.pairFieldsLeft--;
    }
    if (this.pairFieldsLeft === 0) this.step = step.next;
  }

  private finishFrame(last: Buffer): Buffer {
    this.step = this.first;
    if (this.parts.length === 0) return last;
    this.hold(last);
    const parts = this.parts.splice(0);
    return parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
  }
}

function grammarOf(command: number): Step {
  if (command === PREDICT_COMMAND) return PREDICT;
  if (command === LOAD_COMMAND) return LOAD;
  const hex = command.toString(16).padStart(2, '0');
  throw new ProtocolError(`Unknown command 0x${hex}; expected 'L' (load) or 'I' (predict)`);
}
