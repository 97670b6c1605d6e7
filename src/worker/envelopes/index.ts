import { V2_ERRORS } from '../replies/v2-errors.js';
import {
  badEnvelope,
  bodyOf,
  objectBodyOf,
  withBytes,
  withoutBytes,
  type Envelope,
  type Format,
} from './envelope.js';
import { slotsFor } from './instances.js';
import { kserveV2 } from './kserve-v2.js';
import { isV2Request, unstatedV2 } from './unstated-v2.js';

const body: Format = (data) => ({ instances: [bodyOf(data) ?? null] });

/** `{"instances": [...]}` in, `{"predictions": [...]}` out: TensorFlow Serving's and KServe's v1. */
function instancesFormat(explanationsKey: string): Format {
  return (data, exchange) => {
    const { instances } = objectBodyOf(data);
    if (!Array.isArray(instances)) throw badEnvelope('the body must have a list named "instances"');
    const key = exchange.kind === 'explain' ? explanationsKey : 'predictions';
    exchange.processor.hasRows = true;
    return {
      instances: instances.map(withBytes),
      wrap: (results) => ({ [key]: results.map(withoutBytes) }),
    };
  };
}

function envelopeOf(format: Format): Envelope {
  return { open: (data, exchange, ...rest) => slotsFor(format(data, exchange, ...rest), exchange) };
}

const ENVELOPES = new Map<string, Envelope>([
  ['body', envelopeOf(body)],
  ['json', envelopeOf(instancesFormat('predictions'))],
  ['kserve', envelopeOf(instancesFormat('explanations'))],
  ['kservev2', { ...envelopeOf(kserveV2), errorShape: V2_ERRORS }],
]);

export const ENVELOPE_NAMES = [...ENVELOPES.keys()];

/** Opens KServe v2 requests, and leaves all others as they are. */
export const V2_IF_SENT: Envelope = {
  open: (data, exchange, ...rest) =>
    isV2Request(data, exchange)
      ? slotsFor(unstatedV2(data, exchange, ...rest), exchange)
      : undefined,
};

/** The envelope that the frontend's `service_envelope` names. */
export function envelopeNamed(name: string): Envelope {
  const envelope = ENVELOPES.get(name);
  if (envelope) return envelope;
  throw new Error(`Unknown envelope "${name}"; the envelopes are ${ENVELOPE_NAMES.join(', ')}`);
}
