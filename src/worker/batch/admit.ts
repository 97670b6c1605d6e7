// From a request on the wire to the entries of the handler's `data`.

import type { InferenceRequest } from '../../../protocol/messages.js';
import { Allowance, TooDeepError, TooManyError } from '../../formats/values/limits.js';
import { decodeBody } from '../../formats/values/media.js';
import { setField } from '../../formats/values/record.js';
import { COST_UNITS } from '../../formats/model-dir/cost-limits.js';
import { excessOf } from '../../sdk/handler/cost.js';
import type { RequestData } from '../../sdk/handler/define.js';
import { PredictionException } from '../../sdk/handler/errors.js';
import type { Exchange } from '../replies/exchange.js';
import { failureOf } from '../replies/failure.js';
import type { LoadedModel } from './loaded-model.js';

const FORM_TYPE = /^application\/x-www-form-urlencoded/i;

/**
 * Gives an exchange its slots. A request that cannot be read is failed here, and the handler never sees it.
 *
 * @param forNow A request whose body has more objects than this is left as it is, and the result is false.
 */
export function admit(
  exchange: Exchange,
  { context, settings, envelope, unstatedEnvelope }: LoadedModel,
  decodesBodies: boolean,
  forNow = Infinity,
): boolean {
  const limit = settings.maxObjects ?? COST_UNITS.objects.usual;
  const opener = exchange.kind === 'describe' ? undefined : (envelope ?? unstatedEnvelope);
  if (exchange.caller === 'rest') exchange.errorShape ??= opener?.errorShape;
  try {
    const objects = new Allowance(Math.min(limit, forNow));
    const data = dataOf(exchange.request, decodesBodies && objects);
    const slots = opener?.open(data, exchange, context, objects);
    if (!slots) exchange.data = data;
    exchange.slots = slots ?? [exchange];
  } catch (thrown) {
    if (thrown instanceof TooManyError && forNow < limit) return false;
    let error = thrown;
    if (thrown instanceof TooDeepError) error = new PredictionException(thrown.message, 400);
    if (thrown instanceof TooManyError) error = excessOf('objects', limit + 1, limit);
    exchange.fail(failureOf(error, settings.errorDetail));
  }
  return true;
}

/** @param objects False leaves the bodies as bytes. */
function dataOf(
  { parameters, headers }: InferenceRequest,
  objects: Allowance | false,
): RequestData {
  if (parameters.length === 0 && FORM_TYPE.test(headers.get('content-type') ?? '')) {
    throw new PredictionException(
      "The body was sent as a form, and has no fields. Set the content type, as in: curl -H 'Content-Type: application/json' -d ...",
      400,
    );
  }
  const data: RequestData = {};
  for (const { name, contentType, value } of parameters) {
    setField(data, name, objects ? decodeBody(contentType, value, objects) : value);
  }
  return data;
}
