// How a body in Triton's binary tensor extension is told from others. Every worker loads this much of it.

/** The header that says how many of a body's bytes are its JSON. */
export const JSON_LENGTH_HEADER = 'Inference-Header-Content-Length';

/** A symbol is not written, so a response that cannot leave as bytes is still whole as JSON. */
export const TO_BYTES = Symbol.for('torchserve-node.to-bytes');

export interface BinaryResponse {
  /** @throws UnsupportedValueError or TooLargeError */
  [TO_BYTES](maxBytes: number): { body: Buffer; jsonLength: number };
}

export function isBinaryResponse(value: unknown): value is BinaryResponse {
  return typeof value === 'object' && value !== null && TO_BYTES in value;
}
