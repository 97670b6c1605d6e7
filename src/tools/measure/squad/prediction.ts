// From a question_answering reply to a prediction, by the rules of BERT's run_squad.

import { parseJsonBytes } from '../../../formats/values/media.js';
import { isRecord } from '../../../formats/values/record.js';

export interface Decoding {
  nBestSize: number;
  maxAnswerLength: number;
  nullScoreDiffThreshold: number;
  isVersion2: boolean;
}

interface Span {
  text: string;
  start_logit: number;
  end_logit: number;
}

export interface Prediction {
  /** Empty for "no answer". */
  text: string;
  nbest: (Span & { probability: number })[];
  /** For SQuAD 2: the logits of "no answer", less those of the best span. */
  nullOdds?: number;
}

const logitOf = (span: Span): number => span.start_logit + span.end_logit;
const bestFirst = (a: Span, b: Span): number => logitOf(b) - logitOf(a);

export function parametersFor({ nBestSize, maxAnswerLength, isVersion2 }: Decoding): object {
  return {
    // The odds need a span, even where "no answer" takes the first place.
    top_k: Math.max(nBestSize, isVersion2 ? 2 : 1),
    max_answer_len: maxAnswerLength,
    handle_impossible_answer: isVersion2,
    return_logits: true,
  };
}

/** @throws if the reply is not what `parametersFor` asks for */
export function predictionOf(reply: Buffer, decoding: Decoding): Prediction {
  const answers = [parseJsonBytes(reply)].flat();
  const all = answers.map((answer) => spanOf(answer, hasLogits(answer, 'best_') ? 'best_' : ''));
  const spans = all.filter(({ text }) => text !== '').sort(bestFirst);
  const [best] = spans;
  if (!best) throw new Error('it has no span of the context');
  if (!decoding.isVersion2)
    return { text: best.text, nbest: withProbabilities(spans.slice(0, decoding.nBestSize)) };

  const [first] = answers;
  const none = hasLogits(first, 'null_')
    ? { ...spanOf(first, 'null_'), text: '' }
    : all.find(({ text }) => text === '');
  if (!none) throw new Error('it has no logits for the empty answer');
  const nbest = [...spans, none].sort(bestFirst).slice(0, decoding.nBestSize);
  const nullOdds = logitOf(none) - logitOf(best);
  return {
    text: nullOdds > decoding.nullScoreDiffThreshold ? '' : best.text,
    // Both sides of the odds are always listed.
    nbest: withProbabilities([...new Set([...nbest, best, none])]),
    nullOdds,
  };
}

const hasLogits = (answer: unknown, prefix: string): boolean =>
  isRecord(answer) && `${prefix}start_logit` in answer;

function spanOf(answer: unknown, prefix: string): Span {
  const fields = isRecord(answer) ? answer : {};
  const logit = (name: string): number => {
    const value = fields[prefix + name];
    if (typeof value === 'number' && Number.isFinite(value)) return value;
    throw new Error(`it has no number under "${prefix}${name}"`);
  };
  if (typeof fields.answer !== 'string') throw new Error('it has no text under "answer"');
  return { text: fields.answer, start_logit: logit('start_logit'), end_logit: logit('end_logit') };
}

/** The softmax over these spans alone. */
function withProbabilities(spans: Span[]): Prediction['nbest'] {
  const highest = Math.max(...spans.map(logitOf));
  const weightOf = (span: Span): number => Math.exp(logitOf(span) - highest);
  const total = spans.reduce((sum, span) => sum + weightOf(span), 0);
  return spans.map((span) => {
    const { text, ...logits } = span;
    return { text, probability: weightOf(span) / total, ...logits };
  });
}
