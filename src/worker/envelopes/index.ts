import {
  badEnvelope,
  bodyOf,
  objectBodyOf,
  withBytes,
  withoutBytes,
  type Envelope,
} from './envelope.js';
import { kserveV2 } from './kserve-v2.js';

const body: Envelope = (data) => ({ instances: [bodyOf(data) ?? null] });

/** `{"instances": [...]}` in, `{"predictions": [...]}` out: TensorFlow Serving's and KServe's v1. */
function instancesEnvelope(explanationsKey: string): Envelope {
  return (data, exchange) => {
    const { instances } = objectBodyOf(data);
    if (!Array.isArray(instances)) throw badEnvelope('the body must have a list named "instances"');
    const key = exchange.kind === 'explain' ? explanationsKey : 'predictions';
    return {
      instances: instances.map(withBytes),
      wrap: (results) => ({ [key]: results.map(withoutBytes) }),
    };
  };
}

const ENVELOPES = new Map<string, Envelope>([
  ['body', body],
  ['json', instancesEnvelope('predictions')],
  ['kserve', instancesEnvelope('explanations')],
  ['kservev2', kserveV2],
]);

export const ENVELOPE_NAMES = [...ENVELOPES.keys()];

/** The envelope that the frontend's `service_envelope` names; none for the empty name. */
export function envelopeNamed(name: string): Envelope | undefined {
  const envelope = ENVELOPES.get(name);
  if (envelope || name === '') return envelope;
  throw new Error(`Unknown envelope "${name}"; the envelopes are ${ENVELOPE_NAMES.join(', ')}`);
}
