// A KServe v2 request in Triton's binary tensor extension: JSON, and then the bytes of its inputs.

import { TYPED_ARRAYS } from '../tensor/tensor.js';
import { JSON_LENGTH_HEADER } from './binary-extension.js';
import { TooDeepError, TooManyError, type Allowance } from './limits.js';
import { parseJsonBytes } from './media.js';
import { DATATYPES } from './open-inference.js';
import { isRecord } from './record.js';

/** The client's fault. */
export class BinaryRequestError extends Error {}

function refuse(reason: string): never {
  throw new BinaryRequestError(reason);
}

/**
 * The request, in which each input that came as bytes has them as its `data`: one Buffer of
 * little-endian values, or for `BYTES` a list of Buffers. They share the body's memory.
 *
 * @param header Gives the request's HTTP headers.
 * @throws BinaryRequestError, TooDeepError or TooManyError
 */
export function readBinaryRequest(
  body: Buffer,
  header: (name: string) => string | undefined,
  objects: Allowance,
): Record<string, unknown> {
  const encoding = header('content-encoding') ?? 'identity';
  if (encoding !== 'identity') refuse(`the body is compressed with ${encoding}; send it as it is`);
  const stated = header(JSON_LENGTH_HEADER) ?? '';
  if (!/^\d+$/.test(stated) || Number(stated) > body.length)
    refuse(`${JSON_LENGTH_HEADER} is "${stated}", and the body has ${body.length} bytes`);

  let at = Number(stated);
  const request = jsonIn(body.subarray(0, at), objects);
  for (const input of Array.isArray(request.inputs) ? (request.inputs as unknown[]) : []) {
    if (!isRecord(input) || !isRecord(input.parameters)) continue;
    const { binary_data_size: size, ...others } = input.parameters;
    if (size === undefined) continue;
    const about = `input "${typeof input.name === 'string' ? input.name : ''}"`;
    if (typeof size !== 'number' || !Number.isInteger(size) || size < 0)
      refuse(`${about}: its binary_data_size must be a number of bytes`);
    if (size > body.length - at)
      refuse(`${about}: its binary_data_size is ${size}, and ${body.length - at} bytes are left`);
    if (input.data !== undefined) refuse(`${about}: it has both data and a binary_data_size`);
    input.data = dataIn(body.subarray(at, (at += size)), input.datatype, about, objects);
    if (Object.keys(others).length > 0) input.parameters = others;
    else delete input.parameters;
  }
  if (at < body.length) refuse(`the body ends in ${body.length - at} bytes that no input claims`);
  return request;
}

function jsonIn(bytes: Buffer, objects: Allowance): Record<string, unknown> {
  let json: unknown;
  try {
    json = parseJsonBytes(bytes, objects);
  } catch (error) {
    if (error instanceof TooDeepError || error instanceof TooManyError) throw error;
  }
  if (isRecord(json)) return json;
  refuse(`the ${bytes.length} bytes that ${JSON_LENGTH_HEADER} states are not a JSON object`);
}

function dataIn(
  bytes: Buffer,
  datatype: unknown,
  about: string,
  objects: Allowance,
): Buffer | Buffer[] {
  const type =
    DATATYPES.get(datatype as string) ??
    refuse(`${about}: its datatype must be one of ${[...DATATYPES.keys()].join(', ')}`);
  if (type === 'string') return elementsIn(bytes, about, objects);
  if (bytes.length % TYPED_ARRAYS[type].BYTES_PER_ELEMENT !== 0)
    refuse(`${about}: ${bytes.length} bytes are not a whole number of ${type} values`);
  if (type === 'bool' && bytes.some((byte) => byte > 1))
    refuse(`${about}: each byte of a BOOL must be 0 or 1`);
  return bytes;
}

/** Each element follows its length, which takes four bytes. */
function elementsIn(bytes: Buffer, about: string, objects: Allowance): Buffer[] {
  const elements: Buffer[] = [];
  for (let at = 0; at < bytes.length;) {
    const start = at + 4;
    at = start > bytes.length ? Infinity : start + bytes.readUInt32LE(at);
    if (at > bytes.length)
      refuse(`${about}: its element ${elements.length + 1} runs past its binary_data_size`);
    objects.take(1);
    elements.push(bytes.subarray(start, at));
  }
  return elements;
}
