// Records what the source checkpoint's pipeline answers.

import { dirname, join } from 'node:path';
import type { Parameters, Proof } from '../../../../handlers/proofs/proof.js';
import type { Task } from '../../../../handlers/task.js';
import { readJsonObject } from '../../../formats/values/json-file.js';
import type { Sample } from '../../compare/samples.js';
import type { Exporter } from '../run-python.js';
import { askEach, type Case, type Reference } from './reference.js';
import { audioFor, audioRequestOf } from './recordings.js';
import { jsonSample, pictureFileOf, textRequestOf, withParameters } from './requests.js';
import type { PythonCall } from './runs.js';

export interface Asked {
  task: Task;
  proof: Proof;
  graph: string;
  /** The `handler:` section of the model's config. */
  handler: Parameters;
}

interface Description {
  name: string;
  decoding?: { samples: boolean };
}

/** The most steps of a beam search that are taken a second time. */
const REPEATED_STEPS = 12;

export async function askPipeline(
  python: Exporter,
  asked: Asked,
  samples: readonly Sample[],
): Promise<Reference> {
  const { task, proof, graph, handler } = asked;
  const pipeline = proof.pipeline ?? task.checkpoint?.name;
  const { name, decoding } = await python.call<Description>('open', {
    task: { ...task.checkpoint, reads: task.reads.kind, pipeline },
    graph,
    max_length: handler.maxLength,
    languages: { src_lang: handler.src_lang, tgt_lang: handler.tgt_lang },
  });
  const shortened: string[] = [];
  const { cases, notes } = await askEach(samples, async (sample) => {
    if (task.reads.kind === 'audio') return askAboutRecording(python, asked, sample);
    const pinned = proof.pinned ? withParameters(sample, proof, proof.pinned) : sample;
    const whole = await ask(python, asked, pinned);
    if (firstTieOf(whole) === Infinity) return whole;
    const [start, steps] = await beforeTie(python, asked, whole);
    // Most ties among beams change nothing, and only a whole search shows how it ends.
    if (widthOf(whole) > 1) return [...start, { ...whole, isTied: true }];
    shortened.push(`${sample.name} after ${steps}`);
    return start;
  });
  await python.call('close');

  if (shortened.length > 0)
    notes.push(`Steps were left out from where two tokens all but tie: ${shortened.join(', ')}.`);
  const decoded = decoding
    ? decodingNotes(cases, Boolean(handler.do_sample ?? decoding.samples))
    : [];
  return { name, cases, notes: [...decoded, ...notes] };
}

const firstTieOf = ({ calls }: Case): number =>
  Math.min(...calls.map(({ steps }) => steps?.firstTie ?? Infinity));

const widthOf = ({ calls }: Case): number => calls.find(({ steps }) => steps)?.steps?.beams ?? 1;

/** Either choice would be right, and all that follows depends on which. So the request stops before it. */
async function beforeTie(
  python: Exporter,
  asked: Asked,
  whole: Case,
): Promise<[start: Case[], steps: number]> {
  const { sample } = whole;
  const { parameters } = textRequestOf(sample, asked.proof);
  let steps = Math.min(firstTieOf(whole), widthOf(whole) > 1 ? REPEATED_STEPS : Infinity);
  while (steps > 0) {
    const least = parameters.min_new_tokens && Math.min(Number(parameters.min_new_tokens), steps);
    const limits = { max_new_tokens: steps, max_length: undefined, min_new_tokens: least };
    const start = await ask(python, asked, withParameters(sample, asked.proof, limits));
    if (firstTieOf(start) === Infinity) return [[start], steps];
    // At a new limit, other texts finish, and those can tie too.
    steps = Math.min(firstTieOf(start), steps - 1);
  }
  return [[], 0];
}

async function ask(python: Exporter, asked: Asked, sample: Sample): Promise<Case> {
  const { task, proof } = asked;
  const picture = task.reads.kind === 'images' ? pictureFileOf(sample) : undefined;
  const request = picture
    ? { inputs: [undefined], isList: false, parameters: {} }
    : textRequestOf(sample, proof);
  const parameters = withDefaults(request.parameters, asked);

  const calls: PythonCall[] = [];
  for (const input of request.inputs) {
    const question = proof.question?.(input, parameters) ?? { input, options: parameters };
    calls.push(await python.call<PythonCall>('answer', { ...question, picture }));
  }
  const answers = calls.map(({ result }) => proof.answer?.(result as never, parameters) ?? result);
  const answer = request.isList ? (proof.list?.(answers) ?? answers) : answers[0];
  return { sample, answer, calls };
}

async function askAboutRecording(python: Exporter, asked: Asked, given: Sample): Promise<Case> {
  const { file, parameters: own } = audioRequestOf(given);
  const parameters = { ...own, ...asked.proof.pinned };
  const sample = jsonSample(given.name, { inputs: file.toString('base64'), parameters });
  const extractor = readJsonObject(join(dirname(asked.graph), 'preprocessor_config.json'));
  const audio = await audioFor(file, Number(extractor.sampling_rate));
  const options = withDefaults(parameters, asked);
  const call = await python.call<PythonCall>('answer', { audio, options });
  const whole = { sample, answer: call.result, calls: [call, ...(call.parts ?? [])] };
  return { ...whole, isTied: firstTieOf(whole) < Infinity };
}

function withDefaults(parameters: Parameters, { proof, handler }: Asked): Parameters {
  const usual = Object.entries(handler).filter(([name]) => proof.settings?.includes(name));
  const given = Object.entries(parameters).filter(([, value]) => value !== null);
  return Object.fromEntries([...usual, ...given]);
}

function decodingNotes(cases: Case[], samples: boolean): string[] {
  const ways = [...new Set(cases.map(widthOf))]
    .sort((a, b) => a - b)
    .map((beams) => (beams === 1 ? 'greedily' : `with ${beams} beams`));
  return [
    ways.length > 0 && `Generation was compared ${new Intl.ListFormat('en').format(ways)}.`,
    samples &&
      'The served model samples by default, with other random draws than Python. A request with "do_sample": false gets what was compared.',
  ].filter((note) => typeof note === 'string');
}
