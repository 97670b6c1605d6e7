// A proof's requests: the task's own samples as bodies, and any body as what Python is asked.

import { writeFileSync } from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';
import type { Parameters, Proof, ProofSample } from '../../../../handlers/proofs/proof.js';
import { decodeBody } from '../../../formats/values/media.js';
import { Cost } from '../../../sdk/handler/cost.js';
import { readTextRequest, type TextRequest } from '../../../inference/text/read-text.js';
import { invalidInput } from '../../../sdk/handler/errors.js';
import { payloadOf } from '../../../sdk/handler/payload.js';
import { readSamples, type Sample } from '../../compare/samples.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { drawPicture } from './pictures.js';
import { speak } from './recordings.js';

/** Their names go into the model's record, so each starts at the file or folder that was given. */
export function userSamples(paths: readonly string[]): Sample[] {
  return paths.flatMap((path) =>
    readSamples([path]).map((sample) => ({
      ...sample,
      name: relative(dirname(resolve(path)), sample.name),
    })),
  );
}

export function jsonSample(name: string, value: unknown): Sample {
  return { name, body: Buffer.from(JSON.stringify(value)), contentType: 'application/json' };
}

export async function sampleFrom(sample: ProofSample): Promise<Sample> {
  const name = `"${sample.name}"`;
  if ('picture' in sample)
    return { name, body: await drawPicture(sample.picture), contentType: '' };
  if ('speech' in sample) {
    const inputs = (await speak(sample.speech)).toString('base64');
    return jsonSample(name, { inputs, parameters: sample.parameters });
  }
  if ('text' in sample) return { name, body: Buffer.from(sample.text), contentType: 'text/plain' };
  return jsonSample(name, { inputs: sample.inputs, parameters: sample.parameters });
}

/** @throws PredictionException if it is no text request */
export function textRequestOf({ body, contentType }: Sample, { format }: Proof): TextRequest {
  return readTextRequest(decodeBody(contentType, body), new Cost(), format);
}

/** The same text request with these parameters changed, or left out where they are undefined. */
export function withParameters(sample: Sample, proof: Proof, changes: Parameters): Sample {
  const { inputs, isList, parameters } = textRequestOf(sample, proof);
  return jsonSample(sample.name, {
    inputs: isList ? inputs : inputs[0],
    parameters: { ...parameters, ...changes },
  });
}

/** Writes out the picture that a request carries, as it is or in base64. */
export function pictureFileOf({ body, contentType }: Sample): string {
  const payload = payloadOf(decodeBody(contentType, body));
  if (typeof payload !== 'string' && !(payload instanceof Uint8Array))
    invalidInput('it holds no picture file');
  const bytes = Buffer.from(payload);
  const [, encoded] = /^\s*(?:data:[^,]*,)?([\w+/=\s-]+)$/.exec(bytes.toString('latin1')) ?? [];
  const path = join(scratchFolder(), 'picture');
  writeFileSync(path, encoded === undefined ? bytes : Buffer.from(encoded, 'base64'));
  return path;
}
