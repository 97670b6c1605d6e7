// Walks a protobuf file in place. A model can be gigabytes, nearly all of it tensor data that is
// stepped over here; a protobuf library would read all of it into memory.

import { closeSync, fstatSync, openSync, readSync } from 'node:fs';

const WINDOW_BYTES = 65_536;
const MAX_TEXT_BYTES = 65_536;
const FIXED_SIZES: Record<number, number> = { 1: 8, 5: 4 };

/** A length-delimited field: text, or a message. */
export interface Span {
  start: number;
  end: number;
}

export class ProtobufFile {
  readonly root: Span;
  private readonly fd: number;
  private readonly window = Buffer.allocUnsafe(WINDOW_BYTES);
  private windowStart = 0;
  private windowEnd = 0;

  constructor(path: string) {
    this.fd = openSync(path, 'r');
    this.root = { start: 0, end: fstatSync(this.fd).size };
  }

  close(): void {
    closeSync(this.fd);
  }

  /** The length-delimited fields of a message, each with its number. */
  *fields(span: Span): Generator<[number, Span]> {
    for (const [number, value] of this.values(span))
      if (typeof value !== 'number') yield [number, value];
  }

  /** The varint in a field of `span`, read as unsigned. */
  integer(span: Span, wanted: number): number | undefined {
    for (const [number, value] of this.values(span))
      if (number === wanted && typeof value === 'number') return value;
    return undefined;
  }

  /** The messages reached by following field numbers from `span`. */
  select(span: Span, ...path: number[]): Span[] {
    return path.reduce(
      (spans, wanted) =>
        spans.flatMap((parent) =>
          [...this.fields(parent)].flatMap(([number, child]) => (number === wanted ? [child] : [])),
        ),
      [span],
    );
  }

  /** The text in a field of `span`, or nothing. */
  text(span: Span, number: number): string {
    const [field] = this.select(span, number);
    if (!field) return '';
    const { start, end } = field;
    return this.bytes({ start, end: Math.min(end, start + MAX_TEXT_BYTES) }).toString();
  }

  bytes({ start, end }: Span): Buffer {
    const bytes = Buffer.alloc(end - start);
    readSync(this.fd, bytes, 0, bytes.length, start);
    return bytes;
  }

  private *values({ start, end }: Span): Generator<[number, Span | number]> {
    const cursor = { at: start };
    while (cursor.at < end) {
      const tag = this.varint(cursor);
      const [number, wireType] = [Math.floor(tag / 8), tag % 8];
      if (wireType === 0) {
        yield [number, this.varint(cursor)];
        continue;
      }
      const size = wireType === 2 ? this.varint(cursor) : FIXED_SIZES[wireType];
      if (size === undefined) throw new Error('it is not protobuf');
      const span = { start: cursor.at, end: (cursor.at += size) };
      if (span.end > end) throw new Error('it is cut short, or not protobuf');
      if (wireType === 2) yield [number, span];
    }
  }

  private varint(cursor: { at: number }): number {
    let value = 0;
    for (let shift = 0; shift < 70; shift += 7) {
      const byte = this.byteAt(cursor.at++);
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    throw new Error('it is not protobuf');
  }

  private byteAt(at: number): number {
    if (at >= this.root.end) throw new Error('it is cut short');
    if (at < this.windowStart || at >= this.windowEnd) {
      this.windowStart = at;
      this.windowEnd = at + readSync(this.fd, this.window, 0, WINDOW_BYTES, at);
    }
    return this.window.readUInt8(at - this.windowStart);
  }
}
