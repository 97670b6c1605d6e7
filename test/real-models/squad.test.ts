import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { hasSharedData, sharedData } from '../support/files.js';
import { exported, pipeline } from '../support/real-models.js';
import { json, rest, serve } from '../support/worker.js';

const MODEL = 'distilbert/distilbert-base-cased-distilled-squad';

/** SQuAD's F1: the overlap of words, without case, punctuation and articles. */
function f1(answer, truth) {
  const wordsOf = (text) =>
    text
      .toLowerCase()
      .replace(/[!-/:-@[-`{-~]/g, '')
      .split(/\s+/)
      .filter((word) => word && !['a', 'an', 'the'].includes(word));
  const [ours, theirs] = [wordsOf(answer), wordsOf(truth)];
  const unused = [...theirs];
  const shared = ours.filter(
    (word) => unused.includes(word) && unused.splice(unused.indexOf(word), 1),
  ).length;
  return shared && (2 * shared) / (ours.length + theirs.length);
}

describe.runIf(hasSharedData)('question_answering on SQuAD', () => {
  let worker, questions;
  beforeAll(async () => {
    worker = await serve((await exported(MODEL)).dir);
    questions = JSON.parse(readFileSync(sharedData('squad/xquad-en-first-half.json'), 'utf8'))
      .data.flatMap(({ paragraphs }) => paragraphs)
      .flatMap(({ context, qas }) =>
        qas.map(({ question, answers }) => ({
          input: { question, context },
          truths: answers.map(({ text }) => text),
        })),
      );
  });

  test.each([{}, { max_seq_len: 128 }])(
    "with %j, 99 in 100 answers are the pipeline's, and F1 is within 0.3",
    async (parameters) => {
      const theirs = await pipeline(
        'question-answering',
        MODEL,
        questions.map(({ input }) => [input, parameters]),
      );
      const { responses } = await worker.predict(
        ...questions.map(({ input }) => rest({ inputs: input, parameters })),
      );
      const ours = responses.map(json);
      const same = ours.filter(
        ({ answer, start, score }, at) =>
          answer === theirs[at].answer &&
          start === theirs[at].start &&
          Math.abs(score - theirs[at].score) < 1e-3,
      ).length;
      const scoreOf = (answers) =>
        (100 *
          answers.reduce(
            (sum, { answer }, at) =>
              sum + Math.max(...questions[at].truths.map((truth) => f1(answer, truth))),
            0,
          )) /
        answers.length;
      process.stdout.write(
        `${JSON.stringify(parameters)}: ${same} of ${ours.length} the same; F1 ${scoreOf(ours).toFixed(2)}, and Python's ${scoreOf(theirs).toFixed(2)}\n`,
      );
      expect(same / questions.length).toBeGreaterThanOrEqual(0.99);
      expect(Math.abs(scoreOf(ours) - scoreOf(theirs))).toBeLessThan(0.3);
    },
  );
});
