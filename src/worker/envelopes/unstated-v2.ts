// KServe v2 for a built-in that cannot read it, on a server that names no envelope.

import { JSON_LENGTH_HEADER } from '../../formats/values/binary-extension.js';
import { isRecord } from '../../formats/values/record.js';
import { asJson } from '../../sdk/handler/body.js';
import type { RequestData } from '../../sdk/handler/define.js';
import type { Exchange } from '../replies/exchange.js';
import { looksLikeV2 } from '../replies/v2-errors.js';
import { bodyOf, type Format } from './envelope.js';
import { kserveV2 } from './kserve-v2.js';

/** Without an envelope, a handler takes a request's input from its `body`. */
export const unstatedV2: Format = (...request) => {
  const { instances, wrap } = kserveV2(...request);
  return { instances: instances.map((body) => ({ body })), wrap };
};

/** Whether a request is a v2 request beyond doubt. */
export function isV2Request(data: RequestData, { caller, request }: Exchange): boolean {
  if (caller !== 'rest') return false;
  if (request.headers.get(JSON_LENGTH_HEADER) !== undefined) return true;
  // The frontend adds this header on `/predictions`, and not on KServe's routes.
  if (request.headers.get('url_path') !== undefined || !looksLikeV2(request)) return false;
  const body = asJson(bodyOf(data));
  const [first] = isRecord(body) && Array.isArray(body.inputs) ? (body.inputs as unknown[]) : [];
  return isRecord(first) && 'datatype' in first && 'shape' in first;
}
