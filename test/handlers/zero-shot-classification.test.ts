// The sweep holds this task to its pipeline. Here its scores are worked out from a classifier's logits.

import { beforeAll, expect, test } from 'vitest';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { header, json, rest, serve } from '../support/worker.js';

const config = readFixture('models/text-classification/config.json');
const modelFor = (handler, settings = undefined) =>
  modelDir({
    from: 'text-classification',
    handler,
    config: settings && { handler: settings },
    files: {
      'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') },
      'config.json': JSON.stringify({ ...config, label2id: { other: 0, Entailment: 1 } }),
    },
  });

let worker, classifier;
beforeAll(async () => {
  worker = await serve(modelFor('zero_shot_classification'));
  classifier = await serve(modelFor('text_classifier'));
});

const TEXT = 'the cat sat';
const LABELS = ['a dog', 'cat', 'the mat'];
const ask = (parameters, inputs = TEXT) => worker.one(rest({ inputs, parameters }));

async function expected(hypothesisOf, isEachAlone) {
  const inputs = LABELS.map((label) => [TEXT, hypothesisOf(label)]);
  const request = rest({ inputs, parameters: { function_to_apply: 'none' } });
  const odds = json(await classifier.one(request)).map((one) => Object.values(one).map(Math.exp));
  const total = odds.reduce((sum, [, entails]) => sum + entails, 0);
  const ranked = odds
    .map(([against, entails], at) => [
      LABELS[at],
      entails / (isEachAlone ? entails + against : total),
    ])
    .sort((a, b) => b[1] - a[1]);
  const [labels, scores] = [0, 1].map((column) => ranked.map((row) => row[column]));
  return withNumbersWithin(1e-5, { sequence: TEXT, labels, scores });
}

test('the labels share one probability, the best first', async () => {
  const right = await expected((label) => `This example is ${label}.`, false);
  expect(json(await ask({ candidate_labels: LABELS }))).toEqual(right);
  expect(json(await ask({ candidate_labels: 'a dog, cat,the mat,' }, [TEXT]))).toEqual([right]);
});

test('with multi_label, each has its own, by the template', async () => {
  const parameters = {
    candidate_labels: LABELS,
    multi_label: true,
    hypothesis_template: '{{a}} {}',
  };
  expect(json(await ask(parameters))).toEqual(await expected((label) => `{a} ${label}`, true));
});

test("the model's config can give the labels", async () => {
  const own = await serve(modelFor('zero_shot_classification', { candidate_labels: LABELS }));
  expect(json(await own.one(rest(TEXT)))).toEqual(json(await ask({ candidate_labels: LABELS })));
});

test('a text that is cut says so', async () => {
  const response = await ask({ candidate_labels: LABELS }, 'the cat '.repeat(500));
  expect([response.status, header(response, 'x-truncated-to-tokens')]).toEqual([
    200,
    expect.any(String),
  ]);
});

test.each([
  [{}, /name the labels/],
  [{ candidate_labels: 'a', hypothesis_template: 'no place' }, /with one \{\} for the label/],
  [{ candidate_labels: 'a', hypothesis_template: '{label}' }, /with one \{\} for the label/],
  [{ candidate_labels: ['cat '.repeat(600)] }, /no room for the text/],
  [{ candidate_labels: Array(3000).fill('a') }, /maxInputs/],
])('%# bad parameters are refused', async (parameters, message) => {
  const { code, message: said } = await worker.predict(rest({ inputs: TEXT, parameters }));
  expect([code, said]).toEqual([400, expect.stringMatching(message)]);
});
