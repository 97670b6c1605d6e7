// Sends a handler the samples, and then the probes that they suggest.

import { isUtf8 } from 'node:buffer';
import { decodeBody } from '../../../formats/values/media.js';
import { asJson } from '../../../sdk/handler/body.js';
import type { Sample } from '../../compare/samples.js';
import {
  fieldsOf,
  isAnswered,
  isComputed,
  spreadsOf,
  type Description,
  type Observation,
  type Probe,
} from './observation.js';
import { fieldProbes, spreadProbes } from './field-probes.js';
import { pictureProbes } from './picture-probes.js';
import { CONTINUATIONS, markedWith, stagedOutputs } from './staging.js';
import { formProbes, numberProbes, textProbes } from './text-probes.js';
import type { Watcher } from './watcher.js';

/** The others are only compared. Their tensors would fill the memory. */
const MOST_WATCHED = 64;
const MOST_FIELDS = 16;
const MOST_WORDS = 60;

export interface Study {
  observations: Observation[];
  /** The first sample that the model helped to answer, or else the first that was answered. */
  example: Observation;
  description: Description;
  readsPictures: boolean;
}

/** @throws if no sample is answered */
export async function observe(watcher: Watcher, samples: readonly Sample[]): Promise<Study> {
  const observations: Observation[] = [];
  for (const sample of samples) {
    if (observations.filter(isAnswered).length === MOST_WATCHED) break;
    observations.push(await watcher.send(sample, 'sample'));
  }
  const example = observations.find(isComputed) ?? observations.find(isAnswered);
  if (!example) {
    const [{ request, status, error = 'no reason' }] = observations as [Observation];
    throw new Error(
      `Its handler answers none of the ${samples.length} sample(s). For ${request.name} it gives ${status}, with ${error}. Give requests as its clients send them; --content-type sets their type`,
    );
  }
  const { constants } = await watcher.describe();
  const words = constants.filter((one) => typeof one === 'string').slice(0, MOST_WORDS);
  const numbers = constants.filter((one) => typeof one === 'number');
  const sample = example.request;
  const parsed = asJson(decodeBody(sample.contentType, sample.body));
  const json = typeof parsed === 'object' && parsed !== null ? parsed : undefined;
  const pictures = await pictureProbes(sample, json);
  const study = async (): Promise<Study> => ({
    observations,
    example,
    description: await watcher.describe(),
    readsPictures: pictures !== undefined,
  });
  if (!isComputed(example)) return study();

  const generates = example.calls.some(({ kind }) => kind === 'generate');
  const keyOf = ({ contentType, body }: Sample): string =>
    `${contentType} ${body.toString('latin1')}`;
  const sent = new Set(observations.map(({ request }) => keyOf(request)));
  const send = async (probes: Probe[]): Promise<void> => {
    for (const probe of probes) {
      if (sent.has(keyOf(probe))) continue;
      sent.add(keyOf(probe));
      const isStaged = generates && !probe.isRun;
      const continuation = isStaged ? CONTINUATIONS[sent.size % CONTINUATIONS.length] : undefined;
      const seen = await watcher.send(probe, isStaged ? 'staged' : 'probe', { continuation });
      const isCaught = seen.hasRaised && isAnswered(seen) && seen.calls.length === 0;
      observations.push(isCaught ? { ...seen, status: 500, caughtAs: seen.status } : seen);
    }
  };
  // A handler that counts or remembers answers otherwise the second time.
  observations.push(await watcher.send({ ...sample, name: `${sample.name} again` }, 'probe'));
  const isText = isUtf8(sample.body);
  await send(pictures ?? (isText ? textProbes(sample, json, words) : []));
  if (isText) await send(formProbes(sample, json));
  if (json) await send(numberProbes(sample, json));
  // One field's probes can lead the handler to ask for another.
  for (let at = 0; at < MOST_FIELDS; at++) {
    const field = fieldsOf(observations)[at];
    if (field) await send(fieldProbes(sample, json, field, { words, numbers }, generates));
  }
  for (const path of spreadsOf(observations)) await send(spreadProbes(sample, json, path));

  const [call, ...others] = example.calls;
  if (generates) {
    for (const [at, continuation] of CONTINUATIONS.entries()) {
      const request = { ...sample, name: `${sample.name} with made-up text ${at + 1}` };
      observations.push(await watcher.send(request, 'staged', { continuation }));
    }
    for (const mark of words) {
      const request = {
        ...sample,
        name: `${sample.name} with ${JSON.stringify(mark)} in a made-up text`,
        mark,
      };
      observations.push(await watcher.send(request, 'staged', { continuation: markedWith(mark) }));
    }
  } else if (call && others.length === 0) {
    const namesClasses = example.isText || example.body.includes('"');
    for (const [what, outputs] of stagedOutputs(call.outputs, namesClasses)) {
      const request = { ...sample, name: `${sample.name} with ${what}` };
      const seen = await watcher.send(request, 'staged', { outputs });
      if (seen.calls.length === 1) seen.calls = [{ ...call, outputs }];
      observations.push(seen);
    }
  }
  return study();
}
