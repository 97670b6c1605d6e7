// Makes a changed copy of a protobuf message that lies in a file, without decoding the rest of it.

import type { ProtobufFile, Span } from './protobuf-file.js';

/** A number is written as a varint. Anything else is length-delimited. */
export type Field = [number: number, value: number | string | Buffer];

export function encodeFields(...fields: Field[]): Buffer {
  return Buffer.concat(
    fields.flatMap(([number, value]) => {
      if (typeof value === 'number') return [varints(8 * number, value)];
      const bytes = typeof value === 'string' ? Buffer.from(value) : value;
      return [headOf(number, bytes.length), bytes];
    }),
  );
}

/** @param replace Gives what takes the place of a length-delimited field, or nothing to keep it. */
export function editFields(
  file: ProtobufFile,
  message: Span,
  replace: (number: number, value: Span) => Field[] | undefined,
): Buffer {
  const pieces: Buffer[] = [];
  let start = message.start;
  for (const [number, value] of file.fields(message)) {
    const fields = replace(number, value);
    if (!fields) continue;
    const end = value.start - headOf(number, value.end - value.start).length;
    pieces.push(file.bytes({ start, end }), encodeFields(...fields));
    start = value.end;
  }
  return Buffer.concat([...pieces, file.bytes({ start, end: message.end })]);
}

function headOf(number: number, length: number): Buffer {
  return varints(8 * number + 2, length);
}

function varints(...values: number[]): Buffer {
  const bytes: number[] = [];
  for (let rest of values) {
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push(0x80 + (rest % 0x80));
    bytes.push(rest);
  }
  return Buffer.from(bytes);
}
