// Exact match and F1, as SQuAD's official scripts for 1.1 and 2.0 compute them.

import type { Dataset } from './dataset.js';
import type { Prediction } from './prediction.js';

/** Under the names that the 2.0 script prints. Scores are percentages. */
export type Scores = Record<string, number> & { exact: number; f1: number; total: number };

interface Mark {
  exact: number;
  f1: number;
  hasAnswer: boolean;
  prediction: Pick<Prediction, 'text' | 'nullOdds'> | undefined;
}

const ASCII_PUNCTUATION = /[!-/:-@[-`{-~]/g;
/** Python's word boundary knows every script, and JavaScript's only ASCII. */
const ARTICLES = /(?<![\p{L}\p{N}])(?:a|an|the)(?![\p{L}\p{N}])/gu;
/** What Python splits at. Unlike `\s`, that has U+001C to U+001F and U+0085, and lacks U+FEFF. */
// eslint-disable-next-line no-control-regex
const SPACES = /[\p{White_Space}\x1c-\x1f]+/u;

function wordsOf(text: string): string[] {
  return text
    .toLowerCase()
    .replace(ASCII_PUNCTUATION, '')
    .replace(ARTICLES, ' ')
    .split(SPACES)
    .filter(Boolean);
}

function overlapF1(answer: string[], truth: string[]): number {
  const unmatched = [...truth];
  for (const word of answer) {
    if (unmatched.includes(word)) unmatched.splice(unmatched.indexOf(word), 1);
  }
  const shared = truth.length - unmatched.length;
  return shared && (2 * shared) / (answer.length + truth.length);
}

/** An answer's best marks against any of the truths, each from 0 to 1. */
export function markAnswer(
  text: string,
  given: string[],
  isVersion2: boolean,
): { exact: number; f1: number } {
  const answer = wordsOf(text);
  // Only 2.0 takes a truth without words for "no answer".
  const truths = given.map(wordsOf).filter((words) => !isVersion2 || words.length > 0);
  if (truths.length === 0) return answer.length === 0 ? { exact: 1, f1: 1 } : { exact: 0, f1: 0 };
  return {
    exact: Number(truths.some((truth) => truth.join(' ') === answer.join(' '))),
    f1: Math.max(...truths.map((truth) => overlapF1(answer, truth))),
  };
}

/** Over the questions whose answers the file gives; null if there are none. One without a prediction is wrong. */
export function scoresOf(
  { questions, isVersion2 }: Dataset,
  predictions: ReadonlyMap<string, Mark['prediction']>,
): Scores | null {
  const marks = questions.flatMap(({ id, truths }): Mark[] => {
    if (!truths) return [];
    const prediction = predictions.get(id);
    const mark = prediction ? markAnswer(prediction.text, truths, isVersion2) : { exact: 0, f1: 0 };
    return [{ ...mark, hasAnswer: truths.length > 0, prediction }];
  });
  if (marks.length === 0) return null;
  const scores = meansOf(marks);
  if (!isVersion2) return scores;

  for (const prefix of ['HasAns', 'NoAns']) {
    const part = marks.filter(({ hasAnswer }) => hasAnswer === (prefix === 'HasAns'));
    if (part.length === 0) continue;
    for (const [name, value] of Object.entries(meansOf(part))) scores[`${prefix}_${name}`] = value;
  }
  for (const name of ['exact', 'f1'] as const)
    [scores[`best_${name}`], scores[`best_${name}_thresh`]] = bestThreshold(marks, name);
  return scores;
}

function meansOf(marks: Mark[]): Scores {
  const percent = (name: 'exact' | 'f1'): number =>
    (100 * marks.reduce((sum, mark) => sum + mark[name], 0)) / marks.length;
  return { exact: percent('exact'), f1: percent('f1'), total: marks.length };
}

/** Starts from "no answer" everywhere, and lets the predictions stand one by one, the surest first. */
function bestThreshold(marks: Mark[], name: 'exact' | 'f1'): [score: number, threshold: number] {
  const oddsOf = (mark: Mark): number => mark.prediction?.nullOdds ?? 0;
  const answered = marks
    .filter(({ prediction }) => prediction)
    .sort((a, b) => oddsOf(a) - oddsOf(b));
  let sum = answered.filter(({ hasAnswer }) => !hasAnswer).length;
  let [best, threshold] = [sum, 0];
  for (const mark of answered) {
    if (mark.hasAnswer) sum += mark[name];
    else if (mark.prediction?.text) sum -= 1;
    if (sum > best) [best, threshold] = [sum, oddsOf(mark)];
  }
  return [(100 * best) / marks.length, threshold];
}
