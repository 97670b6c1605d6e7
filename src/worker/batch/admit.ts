// From a request on the wire to the entries of the handler's `data`.

import type { InferenceRequest } from '../../../protocol/messages.js';
import { TooDeepError } from '../../formats/values/limits.js';
import { decodeBody } from '../../formats/values/media.js';
import { setField } from '../../formats/values/record.js';
import type { RequestData } from '../../sdk/handler/define.js';
import { PredictionException } from '../../sdk/handler/errors.js';
import { openEnvelope } from '../envelopes/instances.js';
import type { Exchange } from '../replies/exchange.js';
import { failureOf } from '../replies/failure.js';
import type { LoadedModel } from './loaded-model.js';

const FORM_TYPE = /^application\/x-www-form-urlencoded/i;

/** Gives an exchange its slots. A request that cannot be read is failed here, and the handler never sees it. */
export function admit(
  exchange: Exchange,
  { context, settings, envelope }: LoadedModel,
  decodesBodies: boolean,
): void {
  try {
    const data = dataOf(exchange.request, decodesBodies);
    if (envelope && exchange.kind !== 'describe') {
      exchange.slots = openEnvelope(envelope, data, exchange, context);
    } else {
      exchange.data = data;
      exchange.slots = [exchange];
    }
  } catch (thrown) {
    const error =
      thrown instanceof TooDeepError ? new PredictionException(thrown.message, 400) : thrown;
    exchange.fail(failureOf(error, settings.errorDetail));
  }
}

function dataOf({ parameters, headers }: InferenceRequest, decodesBodies: boolean): RequestData {
  if (parameters.length === 0 && FORM_TYPE.test(headers.get('content-type') ?? '')) {
    throw new PredictionException(
      "The body was sent as a form, and has no fields. Set the content type, as in: curl -H 'Content-Type: application/json' -d ...",
      400,
    );
  }
  const data: RequestData = {};
  for (const { name, contentType, value } of parameters) {
    setField(data, name, decodesBodies ? decodeBody(contentType, value) : value);
  }
  return data;
}
