// The requests that a recipe learns from, and the others that it is judged on.

import type { ProvedModel } from '../../../handlers/proofs/proof.js';
import type { Measure } from '../../../handlers/task.js';
import type { Sample } from '../compare/samples.js';
import { provedModel } from '../export/proof/proved-model.js';
import { jsonSample, withParameters } from '../export/proof/requests.js';
import { PASSAGES, type Passage } from './passages.js';
import type { Subject } from './subject.js';

/** From this many of the user's, a quarter calibrate and no built-in one is used. */
export const ENOUGH_SAMPLES = 64;
const MOST_CALIBRATING = 64;
const NEW_TOKENS = 24;
/** The parameters that make a generator's answer its likeliest tokens. */
const GREEDY = {
  do_sample: false,
  num_beams: 1,
  num_return_sequences: 1,
  return_tensors: true,
  stream: false,
  seed: undefined,
  return_full_text: undefined,
};

const TOPICS = ['science', 'travel', 'food', 'history'];

export interface SampleSets {
  calibrating: Sample[];
  judging: Sample[];
  /** Where they came from, for the report. */
  source: 'yours' | 'built-in' | 'yours and built-in';
}

/** Where there are too few and none is built in, all of them judge and none calibrates. */
export async function sampleSets(subject: Subject, given: readonly Sample[]): Promise<SampleSets> {
  const own = [...new Map(given.map((each) => [each.body.toString('latin1'), each])).values()];
  const sets = await chosen(subject, own);
  if (subject.measure !== 'next tokens') return sets;
  const greedy = (sample: Sample): Sample => {
    try {
      return withParameters(sample, { samples: () => [] }, GREEDY);
    } catch {
      // The worker refuses it too, and says why.
      return sample;
    }
  };
  return { ...sets, calibrating: sets.calibrating.map(greedy), judging: sets.judging.map(greedy) };
}

async function chosen(
  { model, task, config, measure }: Subject,
  own: Sample[],
): Promise<SampleSets> {
  if (own.length >= ENOUGH_SAMPLES) {
    const stride = Math.max(4, Math.ceil(own.length / MOST_CALIBRATING));
    return { ...split(own, stride), source: 'yours' };
  }
  if (task?.reads.kind !== 'text') return { calibrating: [], judging: own, source: 'yours' };

  const facts = await provedModel(model.dir, task, config);
  const { calibrating, judging } = split(PASSAGES, 4);
  const lacksLabels =
    task.handler === 'zero_shot_classification' && !facts.handler.candidate_labels;
  const needed = lacksLabels && { parameters: { candidate_labels: TOPICS } };
  const samplesOf = async (passages: Passage[], name: string): Promise<Sample[]> =>
    (await bodiesOf(passages, measure, facts)).map((body, at) =>
      jsonSample(`${name} ${at + 1}`, { ...body, ...needed }),
    );
  return {
    calibrating: await samplesOf(calibrating, 'built-in calibration sample'),
    judging: [...own, ...(await samplesOf(judging, 'built-in sample'))],
    source: own.length > 0 ? 'yours and built-in' : 'built-in',
  };
}

function split<Item>(
  items: readonly Item[],
  stride: number,
): Record<'calibrating' | 'judging', Item[]> {
  return {
    calibrating: items.filter((_, at) => at % stride === 0),
    judging: items.filter((_, at) => at % stride !== 0),
  };
}

const sentencesOf = (text: string): string[] => text.split(/(?<=[.!?]) (?=\S)/);

async function bodiesOf(
  passages: Passage[],
  measure: Measure,
  facts: ProvedModel,
): Promise<object[]> {
  const textAt = (at: number): string => passages[at % passages.length]?.[0] ?? '';
  const long = (at: number): string => [0, 1, 2, 3, 4].map((step) => textAt(at + step)).join(' ');
  const sentences = passages.flatMap(([text]) => sentencesOf(text));

  if (measure === 'answers')
    return passages.flatMap(([text, ...questions], at) =>
      [text, `${textAt(at + 7)} ${text} ${textAt(at + 11)}`].flatMap((context) =>
        questions.map((question) => ({ question, context })),
      ),
    );
  if (measure === 'top tokens')
    return sentences.map((sentence, at) => {
      const words = sentence.split(' ');
      return { inputs: words.with((7 * at + 2) % words.length, facts.mask).join(' ') };
    });
  if (measure === 'next tokens') {
    const config = facts.json('config.json');
    const steps = Math.min(NEW_TOKENS, Math.floor(facts.maxLength / 2));
    const prompts = passages.flatMap(([text, question]) => {
      const [first = '', second = ''] = sentencesOf(text);
      if (!config.is_encoder_decoder)
        return [second.split(' ').slice(0, 6).join(' '), `${text}\n${question}`];
      // A T5 does nothing until it is told what.
      return [text, config.model_type === 't5' ? `translate English to German: ${first}` : first];
    });
    const cut = await Promise.all(
      prompts.map((text) => facts.cut(text, facts.maxLength - steps - 1)),
    );
    return cut.map((inputs) => ({ inputs, parameters: { max_new_tokens: steps } }));
  }
  const isScorer = Object.keys(facts.json('config.json').id2label ?? {}).length === 1;
  if (measure === 'top labels' && isScorer)
    return passages.flatMap(([text, ...questions], at) =>
      [text, textAt(at + 1)].flatMap((text_pair) =>
        questions.map((question) => ({ inputs: { text: question, text_pair } })),
      ),
    );
  const texts = passages.flatMap(([text, question], at) => [text, at % 6 ? question : long(at)]);
  return [...sentences, ...texts].map((inputs) => ({ inputs }));
}
