// KServe v2's clients read an error's message from `error`.

import type { InferenceRequest } from '../../../protocol/messages.js';
import { JSON_LENGTH_HEADER } from '../../formats/values/binary-extension.js';
import type { ErrorShape } from '../../sdk/handler/error-shape.js';
import { errorBodyOf } from './failure.js';

export const V2_ERRORS: ErrorShape = {
  body: (refusal) => ({ ...errorBodyOf(refusal), error: refusal.message }),
  lastChunk: (refusal) => `${JSON.stringify({ error: errorBodyOf(refusal) })}\n`,
};

/** The frontend does not pass the route on, and the body of a failed request may not parse. */
export function looksLikeV2({ headers, parameters }: InferenceRequest): boolean {
  if (headers.get(JSON_LENGTH_HEADER) !== undefined) return true;
  const body = parameters.find(({ name }) => name === 'body')?.value;
  if (!body?.includes('"inputs"')) return false;
  return ['"datatype"', '"shape"', '"binary_data'].some((word) => body.includes(word));
}
