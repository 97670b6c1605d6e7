// KServe v2 and Triton's binary tensor extension, as a client writes and reads them.

import { expect } from 'vitest';
import { header, rest } from './worker.js';

export const LENGTH = 'Inference-Header-Content-Length';

export const tensor = (name, datatype, shape, data) => ({ name, datatype, shape, data });
export const floats = (...values) => Buffer.from(Float32Array.from(values).buffer);

/** The bytes of a `BYTES` tensor. */
export const elements = (...items) =>
  Buffer.concat(
    items.flatMap((item) => [
      Buffer.from(Uint32Array.of(Buffer.byteLength(item)).buffer),
      Buffer.from(item),
    ]),
  );

/** A body's JSON, and whatever follows it. */
export function framed(body, tail: Buffer, headers = {}) {
  const head = Buffer.from(JSON.stringify(body));
  return rest(Buffer.concat([head, tail]), { [LENGTH]: String(head.length), ...headers });
}

/** Each input whose data is a Buffer goes as bytes. Like Triton's client, it asks for bytes unless it names outputs. */
export function binary(inputs, more: Record<string, object> = {}, headers = {}) {
  const parameters = { ...(!more.outputs && { binary_data_output: true }), ...more.parameters };
  const described = inputs.map(({ data, ...input }) =>
    Buffer.isBuffer(data)
      ? { ...input, parameters: { binary_data_size: data.length } }
      : { ...input, data },
  );
  const tail = Buffer.concat(inputs.map(({ data }) => data).filter(Buffer.isBuffer));
  return framed({ ...more, inputs: described, parameters }, tail, headers);
}

/** A response's outputs. One that came as bytes has them as its data. */
export function outputsIn(response) {
  expect(response.status, String(response.body)).toBe(200);
  let at = Number(header(response, LENGTH) ?? response.body.length);
  const outputs = JSON.parse(response.body.subarray(0, at)).outputs.map(
    ({ parameters, ...output }) =>
      parameters
        ? { data: response.body.subarray(at, (at += parameters.binary_data_size)), ...output }
        : output,
  );
  expect(at).toBe(response.body.length);
  return outputs;
}

export const v2Error = (code, message) => ({
  code,
  type: 'InternalServerException',
  message: expect.stringMatching(message),
  error: expect.stringMatching(message),
});
