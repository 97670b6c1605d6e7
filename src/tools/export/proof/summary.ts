// A proof's outcome in words.

import type { Report } from '../../compare/report.js';
import type { Findings } from '../../models/verification.js';
import { STAGES, type Stage } from './evidence.js';
import type { Outcome } from './prove.js';
import { brief } from './runs.js';

const MAX_SHOWN = 3;

const MEANINGS: Record<Stage, string> = {
  tokenizer: 'the worker makes other tokens of a text',
  pixels: 'the worker makes another tensor of a picture',
  weights: 'the ONNX graph computes something else',
  cache: "a generator's steps go wrong after the prompt is read",
  head: 'the answer is wrong, though no earlier stage is',
  batching: 'an answer is right alone, and wrong in a batch',
};

/** Undefined if the model passes. */
export function objectionTo({ reference, evidence, answers, notes }: Outcome): string | undefined {
  const stages = STAGES.filter((stage) => evidence.faults.some((fault) => fault.stage === stage));
  if (stages.length === 0) {
    const isShown = answers.agrees && (!reference || evidence.measured.weights);
    if (isShown || (!reference && answers.requests === 0)) return undefined;
    return [
      'No sample could be compared. Give others with --samples.',
      ...notes.map((note) => `  ${note}`),
    ].join('\n');
  }
  const sections = stages.flatMap((stage) => {
    const faults = evidence.faults.filter((fault) => fault.stage === stage);
    return [
      `  ${stage}: ${MEANINGS[stage]}`,
      ...faults.slice(0, MAX_SHOWN).map(({ sample, detail }) => `    ${sample}: ${detail}`),
      ...(faults.length > MAX_SHOWN ? [`    and ${faults.length - MAX_SHOWN} more samples`] : []),
    ];
  });
  const verdict = reference ? `differs from ${reference}` : 'fails its check';
  const where = `${stages.length > 1 ? 'these stages' : 'this stage'}: ${stages.join(', ')}`;
  return [`The export ${verdict}, at ${where}`, ...sections].join('\n');
}

export function findingsOf(outcome: Outcome): Findings {
  const { reference, isWhole, evidence, answers, notes } = outcome;
  const { tokenizer, pixels, weights, cache } = evidence.measured;
  const within = (difference: number): string => `the largest difference is ${brief(difference)}`;
  const compared = {
    tokenizer: tokenizer && 'the tokens are the same',
    pixels: pixels && `in the pixel tensors, ${within(pixels.difference)}`,
    weights: weights && `in the graph's raw outputs, ${within(weights.difference)}`,
    cache: cache && `in the logits of ${cache.count} cached steps, ${within(cache.difference)}`,
    answers:
      answers.requests === 0 ? undefined : isWhole ? agreementOf(answers) : servingOf(answers),
  };
  return {
    verdict: isWhole
      ? 'verified'
      : weights || answers.requests > 0
        ? 'partly verified'
        : 'unverified',
    reference: reference ?? null,
    compared: Object.fromEntries(
      Object.entries(compared).flatMap(([stage, text]) => (text ? [[stage, text]] : [])),
    ),
    notes,
  };
}

function agreementOf(answers: Report): string {
  const { agreed, ties } = answers;
  const tied = ties.length > 0 ? `, ${ties.length} by a near tie` : '';
  return `${agreed} requests agree through a worker, ${waysOf(answers)}${tied}${worstOf(answers)}`;
}

function servingOf(answers: Report): string {
  const ways = answers.batched > 0 ? `the same ${waysOf(answers)}` : 'each alone';
  return `a worker answers ${answers.agreed} requests, ${ways}`;
}

function waysOf({ batched, new: { largestBatch } }: Report): string {
  return batched > 0 ? `alone and in batches of up to ${largestBatch}` : 'each alone';
}

function worstOf({ worst: { cosine, number } }: Report): string {
  if (cosine) return ` (least cosine ${Number((1 - cosine.size).toFixed(9))})`;
  return number?.size ? ` (largest difference ${brief(number.size)})` : '';
}
