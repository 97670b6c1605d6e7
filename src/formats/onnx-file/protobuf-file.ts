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

  /** The values of a repeated `int64` field of `span`, packed or not. */
  int64s(span: Span, wanted: number): bigint[] {
    const all: bigint[] = [];
    for (const [number, value, start] of this.values(span)) {
      if (number !== wanted) continue;
      const cursor = { at: start };
      const end = typeof value === 'number' ? start + 1 : value.end;
      while (cursor.at < end) all.push(this.int64(cursor));
    }
    return all;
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

  private *values({ start, end }: Span): Generator<[number, Span | number, start: number]> {
    const cursor = { at: start };
    while (cursor.at < end) {
      const tag = this.varint(cursor);
      const [number, wireType] = [Math.floor(tag / 8), tag % 8];
      if (wireType === 0) {
        const { at } = cursor;
        yield [number, this.varint(cursor), at];
        continue;
      }
      const size = wireType === 2 ? this.varint(cursor) : FIXED_SIZES[wireType];
      if (size === undefined) throw new Error('it is not protobuf');
      const span = { start: cursor.at, end: (cursor.at += size) };
      if (span.end > end) throw new Error('it is cut short, or not protobuf');
      if (wireType === 2) yield [number, span, span.start];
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

  private int64(cursor: { at: number }): bigint {
    let value = 0n;
    for (let shift = 0n, byte = 0x80; byte >= 0x80 && shift < 70n; shift += 7n) {
      byte = this.byteAt(cursor.at++);
      value |= BigInt(byte & 0x7f) << shift;
    }
    return BigInt.asIntN(64, value);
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
