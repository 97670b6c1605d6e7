// A KServe v2 response in Triton's binary tensor extension: JSON, and then the bytes of its outputs.

import { TYPED_ARRAYS, type Tensor, type TensorType } from '../tensor/tensor.js';
import { toTensor } from '../tensor/to-tensor.js';
import { TO_BYTES, type BinaryResponse } from './binary-extension.js';
import { stringifyJson } from './json-write.js';
import { TooLargeError } from './limits.js';
import { DATATYPES, type Output, type V2Request } from './open-inference.js';
import { isRecord } from './record.js';

interface Response {
  outputs: Output[];
}

type IsAsked = (output: string) => boolean;

/** Tells which outputs a request wants as bytes. Undefined if it asks for none that way. */
export function bytesAskedBy({ parameters, outputs }: V2Request): IsAsked | undefined {
  const usual = parameters.binary_data_output === true;
  const own = new Map<string, boolean>();
  for (const output of outputs) {
    const choice = output.parameters.binary_data;
    if (typeof choice === 'boolean') own.set(output.name, choice);
  }
  return usual || [...own.values()].includes(true) ? (name) => own.get(name) ?? usual : undefined;
}

/** Marks a response, for the worker to send those of its outputs as bytes. */
export function withOutputsAsBytes(response: Response, isAsked: IsAsked | undefined): Response {
  if (!isAsked || !response.outputs.some(({ name }) => isAsked(name))) return response;
  const marked: Response & BinaryResponse = {
    ...response,
    // A handler may return a changed copy.
    [TO_BYTES](maxBytes) {
      return write(this, isAsked, maxBytes);
    },
  };
  return marked;
}

function write(
  response: Response,
  isAsked: IsAsked,
  maxBytes: number,
): ReturnType<BinaryResponse[typeof TO_BYTES]> {
  const parts: Uint8Array[] = [];
  let room = maxBytes;
  const outputs = response.outputs.map((output) => {
    if (!isAsked(output.name)) return output;
    const { data, ...description } = output;
    const bytes = bytesOf(data, DATATYPES.get(output.datatype) as TensorType);
    if ((room -= bytes.length) < 0) throw new TooLargeError();
    parts.push(bytes);
    return { ...description, parameters: { binary_data_size: bytes.length } };
  });
  const json = stringifyJson({ ...response, outputs }, { indent: 0, maxBytes: room });
  return { body: Buffer.concat([Buffer.from(json), ...parts]), jsonLength: json.length };
}

function bytesOf(data: Output['data'], type: TensorType): Uint8Array {
  const values: Tensor['data'] | unknown[] = Array.isArray(data) ? data : data.data;
  if (type === 'string') return joined(values as unknown[]);
  // A handler may keep a tensor's values in an array of another type.
  const typed = values instanceof TYPED_ARRAYS[type] ? values : toTensor([...values], type).data;
  return new Uint8Array(typed.buffer, typed.byteOffset, typed.byteLength);
}

/** Each element, a text or `{b64}`, follows its length, which takes four bytes. */
function joined(elements: unknown[]): Buffer {
  const contents = elements.map((element) =>
    isRecord(element) ? Buffer.from(element.b64 as string, 'base64') : (element as string),
  );
  const bytes = Buffer.alloc(contents.reduce((sum, one) => sum + 4 + Buffer.byteLength(one), 0));
  let at = 0;
  for (const one of contents) {
    const length = typeof one === 'string' ? bytes.write(one, at + 4) : one.copy(bytes, at + 4);
    at = bytes.writeUInt32LE(length, at) + length;
  }
  return bytes;
}
