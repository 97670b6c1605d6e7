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
import type { LoadedModel } from './handler-call.js';
import type { Item } from '../replies/slot.js';

const FORM_TYPE = /^application\/x-www-form-urlencoded/i;

/** A request that cannot be read is failed here, and the handler never sees it. */
export function admit(exchange: Exchange, model: LoadedModel, decodesBodies: boolean): Item[] {
  try {
    const data = dataOf(exchange.request, decodesBodies);
    const { envelope } = model;
    if (!envelope || exchange.kind === 'describe') return [{ data, slot: exchange }];
    return openEnvelope(envelope, data, exchange, model.context);
  } catch (thrown) {
    const error =
      thrown instanceof TooDeepError ? new PredictionException(thrown.message, 400) : thrown;
    exchange.fail(failureOf(error, model.settings.errorDetail));
    return [];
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
