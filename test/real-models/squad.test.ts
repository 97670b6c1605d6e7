import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { markAnswer } from '../../src/tools/measure/squad/score.js';
import { cli, startDev } from '../support/command.js';
import { folderWith, hasSharedData, sharedData } from '../support/files.js';
import { exported, pipeline } from '../support/real-models.js';
import { python } from '../support/torchserve.js';
import { json, rest, serve } from '../support/worker.js';

const MODEL = 'distilbert/distilbert-base-cased-distilled-squad';
const DATASET = sharedData('squad/xquad-en-first-half.json');

describe.runIf(hasSharedData)('question_answering on SQuAD', () => {
  let dir, worker, questions;
  beforeAll(async () => {
    ({ dir } = await exported(MODEL));
    worker = await serve(dir);
    questions = JSON.parse(readFileSync(DATASET, 'utf8'))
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
            (sum, { answer }, at) => sum + markAnswer(answer, questions[at].truths, false).f1,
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

  test("the squad command answers every question, and its scores are Transformers'", async () => {
    const { url } = await startDev([`qa=${dir}`]);
    const out = folderWith();
    const flags = ['--predict-file', DATASET, '--output-dir', out, '--json'];
    const { code, stdout } = await cli(['squad', `${url}/predictions/qa`, ...flags]);
    const { scores, seconds } = JSON.parse(stdout);
    process.stdout.write(`squad: ${JSON.stringify(scores)} in ${seconds.toFixed(0)} s\n`);
    const [{ scores: theirs }] = await python('squad_scores.py', DATASET, out);
    expect([code, scores]).toEqual([
      0,
      { exact: expect.closeTo(theirs.exact, 9), f1: expect.closeTo(theirs.f1, 9), total: 632 },
    ]);
    // Two scorers would agree on nonsense too.
    expect(scores.f1).toBeGreaterThan(80);
    const lists = Object.values(
      JSON.parse(readFileSync(join(out, 'nbest_predictions.json'), 'utf8')),
    );
    expect(Math.max(...lists.map(({ length }) => length))).toBe(20);
  });
});
