import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hasCurl, outputOf, startDev } from '../support/command.js';
import { fixture, folderWith, modelDir, readFixture } from '../support/files.js';
import { withScoresWithin } from '../support/numbers.js';
import { header, json, rest, serve, startWorker } from '../support/worker.js';

const { pipelines } = readFixture('expected.json');
const HANDLERS = {
  'text-classification': 'text_classifier',
  'fill-mask': 'fill_mask',
  'token-classification': 'token_classification',
  'question-answering': 'question_answering',
};
const tokenizer = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
const modelFor = (task, { files = tokenizer, ...more } = {}) =>
  modelDir({ from: task, handler: HANDLERS[task], files, ...more });
const served = (task, more = {}) => serve(modelFor(task, more));
const answersTo = async (worker, cases) =>
  (
    await worker.predict(...cases.map(([inputs, parameters]) => rest({ inputs, parameters })))
  ).responses.map(json);

test.each(['fill-mask', 'token-classification', 'question-answering'])(
  '%s answers as the pipeline does',
  async (task) => {
    const cases = pipelines[task];
    expect(await answersTo(await served(task), cases)).toEqual(
      withScoresWithin(
        1e-5,
        cases.map(([, , answer]) => answer),
      ),
    );
  },
);

test.runIf(hasCurl).each(Object.keys(HANDLERS))(
  'a bare %s model gets its handler, and a curl line that works',
  async (task) => {
    const { curlLines } = await startDev([
      folderWith({ '.': { copy: fixture(`models/${task}`) }, ...tokenizer }),
    ]);
    const keys = {
      'text-classification': '"B-PER"',
      'fill-mask': 'token_str',
      'token-classification': '"entity"',
      'question-answering': '"answer"',
    };
    expect(await outputOf('sh', ['-c', curlLines[0]])).toContain(keys[task]);
  },
);

describe('text_classifier', () => {
  const cases = pipelines['text-classification'];
  const mapOf = (scores) =>
    Object.fromEntries(scores.map(({ label, score }) => [label, expect.closeTo(score, 5)]));

  test("gives each label the pipeline's probability, for a text and for a pair that is cut", async () => {
    const { responses } = await (
      await served('text-classification')
    ).predict(...cases.map(([inputs]) => rest(inputs)));
    expect(responses.map(json)).toEqual(cases.map(([, , scores]) => mapOf(scores)));
    expect(responses.map((response) => header(response, 'x-truncated-to-tokens'))).toEqual([
      undefined,
      '64',
    ]);
  });

  test('scores the labels of a multi-label model each by itself', async () => {
    const config = JSON.stringify({
      ...readFixture('models/text-classification/config.json'),
      problem_type: 'multi_label_classification',
    });
    const worker = await served('text-classification', {
      files: { ...tokenizer, 'config.json': config },
    });
    const [scores, logits] = await answersTo(worker, [
      ['the cat'],
      ['the cat', { function_to_apply: 'none' }],
    ]);
    for (const label in logits)
      expect(scores[label]).toBeCloseTo(1 / (1 + Math.exp(-logits[label])), 6);
  });
});

describe('a bare vocab.txt', () => {
  const vocabulary = Object.entries<number>(
    readFixture('models/encoder/tokenizer.json').model.vocab,
  )
    .sort((a, b) => a[1] - b[1])
    .map(([token]) => token);
  const [[text, , expected]] = pipelines['fill-mask'];
  const withVocabulary = (tokens) =>
    served('fill-mask', { files: { 'vocab.txt': `\ufeff${tokens.join('\r\n')}\r\n` } });

  test('is uncased when it has no capitals, and cased when it has', async () => {
    const [lowered] = await answersTo(await withVocabulary(vocabulary), [
      [text.replace('the', 'THE')],
    ]);
    expect(lowered).toEqual(withScoresWithin(1e-5, expected));
    const [kept] = await answersTo(
      await withVocabulary(vocabulary.map((token) => (token === 'the' ? 'THE' : token))),
      [[text.replace('the', 'THE')]],
    );
    expect(kept.map(({ token }) => token)).toEqual(expected.map(({ token }) => token));
    expect(kept[0].sequence).toMatch(/^THE/);
  });

  test('is named, with tokenizer.json, when there is no tokenizer', async () => {
    const dir = modelFor('fill-mask');
    rmSync(join(dir, 'tokenizer.json'));
    expect((await startWorker(dir)).loaded.message).toMatch(/tokenizer.json, or a BERT vocab.txt/);
  });
});

test('question_answering gives the logits on request, and cuts a question that leaves no room', async () => {
  const worker = await served('question-answering');
  const [[input]] = pipelines['question-answering'];
  const [first, second] = json(
    await worker.one(
      rest({
        ...input,
        parameters: { top_k: 2, return_logits: true, align_to_words: false },
        context: 'abc',
      }),
    ),
  );
  // Within one window, two spans' scores are in the ratio that their logits give.
  expect(Math.log(first.score / second.score)).toBeCloseTo(
    first.start_logit + first.end_logit - second.start_logit - second.end_logit,
    4,
  );

  const long = await worker.one(
    rest(Buffer.from(JSON.stringify({ ...input, question: 'why '.repeat(50) }))),
  );
  expect([long.status, header(long, 'x-truncated-to-tokens')]).toEqual([200, '64']);
});

test.each([
  ['fill-mask', 'no mask here', /has no \[MASK]/],
  ['fill-mask', `${'a '.repeat(70)}[MASK]`, /in its first 64 tokens/],
  [
    'fill-mask',
    { inputs: '[MASK]', parameters: { top_k: 0 } },
    /top_k must be a whole number of at least 1, not 0/,
  ],
  [
    'fill-mask',
    { inputs: '[MASK]', topk: 1 },
    /topk is not supported; the parameters are: top_k, targets/,
  ],
  [
    'question-answering',
    {
      inputs: Array(2000).fill({ question: 'a', context: 'b '.repeat(300) }),
      parameters: { doc_stride: 55 },
    },
    /node.maxTokens allows 262144/,
  ],
  ['question-answering', 'just text', /"question": "...", "context"/],
  ['question-answering', { question: 'a', context: ' ' }, /the context is empty/],
  [
    'question-answering',
    { question: 'a', context: 'b', parameters: { doc_stride: 64 } },
    /leaves no room/,
  ],
  ['question-answering', { question: 'a', context: 'b '.repeat(20_000) }, /more than 512 windows/],
])('%s refuses bad request %#', async (task, body, message) => {
  expect(await (await served(task)).predict(rest(body))).toMatchObject({
    code: 400,
    message: expect.stringMatching(message),
  });
});

test('several questions may share one context', async () => {
  const [[{ question, context }, parameters, expected]] = pipelines['question-answering'];
  const response = await (
    await served('question-answering')
  ).one(rest({ question: [question, question], context, parameters }));
  expect(json(response)).toEqual(withScoresWithin(1e-5, [expected, expected]));
});

test("a parameter's default comes from the model's config", async () => {
  const worker = await served('fill-mask', { config: { handler: { top_k: 2 } } });
  expect(
    (await answersTo(worker, [['[MASK]'], ['[MASK]', { top_k: 3 }]])).map(({ length }) => length),
  ).toEqual([2, 3]);
});
