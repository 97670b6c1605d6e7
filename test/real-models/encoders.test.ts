import { statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { outputOf, pack } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { withScoresWithin } from '../support/numbers.js';
import { exported, pipeline } from '../support/real-models.js';
import { startStock } from '../support/torchserve.js';
import { json, rest, serve } from '../support/worker.js';

async function answersOf(dir, cases) {
  const { responses } = await (
    await serve(dir)
  ).predict(...cases.map(([inputs, parameters]) => rest({ inputs, parameters })));
  return responses.map(json);
}

describe.each(['uncased', 'cased'])('fill_mask on bert-base-%s', (casing) => {
  const MODEL = `google-bert/bert-base-${casing}`;
  const CASES = [
    ['Paris is the capital of [MASK].', {}],
    ["The café's crème brûlée isn't [MASK], is it? 東京 🙂", { top_k: 3 }],
    ['The [MASK] sat on the [MASK].', { top_k: 2 }],
    [['He plays the [MASK].', 'Water is [MASK].'], { targets: ['piano', 'wet', 'unbelievably'] }],
  ];
  let model, expected;
  beforeAll(async () => {
    model = await exported(MODEL, '--task', 'fill-mask');
    expected = withScoresWithin(1e-3, await pipeline('fill-mask', MODEL, CASES));
  });

  test("its answers are the pipeline's", async () =>
    expect(await answersOf(model.dir, CASES)).toEqual(expected));

  test('packed from the bare model, its config and its vocabulary, it serves the same on stock TorchServe', async () => {
    const store = folderWith({ 'example.txt': `${CASES[0][0]}\n` });
    const flags = [
      '--serialized-file',
      'out/model.onnx',
      '--extra-files',
      'out/config.json,out/vocab.txt',
      '--handler',
      'fill_mask',
    ];
    await pack(['--model-name', 'bert', ...flags, '--export-path', store], {
      cwd: join(model.dir, '..'),
    });
    const server = await startStock(store);
    const answer = await outputOf('curl', [
      '-s',
      '-X',
      'POST',
      `${server.inference}/predictions/bert`,
      '-T',
      join(store, 'example.txt'),
    ]);
    expect(JSON.parse(answer)).toEqual(expected[0]);
    await server.stop();
  });
});

describe('text_classifier on SST-2', () => {
  const MODEL = 'distilbert/distilbert-base-uncased-finetuned-sst-2-english';
  const CASES = [
    ['A gorgeous, witty, seductive film.', {}],
    ['It was long, and then it was over.', {}],
    [{ text: 'The start is slow.', text_pair: 'The end is a joy.' }, {}],
    [
      { text: 'It has its moments. '.repeat(150), text_pair: 'Few of them are good. '.repeat(70) },
      {},
    ],
    ['Fine, I suppose.', { function_to_apply: 'sigmoid' }],
  ];
  let model, expected;
  const maps = (answers, digits) =>
    answers.map((scores) =>
      Object.fromEntries(scores.map(({ label, score }) => [label, expect.closeTo(score, digits)])),
    );
  beforeAll(async () => {
    model = await exported(MODEL);
    expected = await pipeline(
      'text-classification',
      MODEL,
      CASES.map(([inputs, parameters]) => [
        inputs,
        { ...parameters, top_k: null, truncation: true },
      ]),
    );
  });

  test("its label-to-probability maps hold the pipeline's scores", async () => {
    expect(model.difference).toBeLessThan(1e-3);
    expect(await answersOf(model.dir, CASES)).toEqual(maps(expected, 3));
  });

  test('as int8 it is far smaller, reports its agreement, and agrees on a clear case', async () => {
    const small = await exported(MODEL, '--quantize', 'int8');
    expect(statSync(join(small.dir, 'model.onnx')).size).toBeLessThan(
      statSync(join(model.dir, 'model.onnx')).size / 3,
    );
    expect(small.report).toMatch(/^Before quantizing, verified against the text-classification/m);
    const [, same] = /^As int8.* (\d+) of 180 top labels/m.exec(small.report);
    expect(Number(same)).toBeGreaterThan(175);
    expect(await answersOf(small.dir, CASES.slice(0, 1))).toEqual(maps(expected.slice(0, 1), 2));
  });
});

test("token_classification gives the pipeline's entities and offsets, under every strategy", async () => {
  const MODEL = 'dslim/bert-base-NER';
  const TEXTS = [
    'Wolfgang Schäuble met Xiomara Quetzalcóatl of UNESCO in Reykjavík.',
    '🙂🙂 東京 is far from São Paulo,\r\nsaid Zoë O’Brien-Smith at Microsoft 🎉 Research.',
    'Nothing is named here.',
    'Ada Lovelace lived in London. '.repeat(90),
  ];
  const cases = ['none', 'simple', 'first', 'average', 'max'].map((strategy) => [
    TEXTS,
    { aggregation_strategy: strategy },
  ]);
  cases.push([TEXTS[1], { ignore_labels: [] }]);
  const expected = await pipeline('token-classification', MODEL, cases);
  expect(expected[1][0].length).toBeGreaterThan(3);
  expect(await answersOf((await exported(MODEL)).dir, cases)).toEqual(
    withScoresWithin(1e-3, expected),
  );
});

test('a hub model that has ONNX weights is only downloaded', async () => {
  const { dir, report } = await exported('Xenova/all-MiniLM-L6-v2');
  expect(report).toMatch(/feature_extraction\nPartly verified\n.*in batches.*\n.*unchanged/);
  expect((await answersOf(dir, [['Hello', {}]]))[0]).toHaveLength(384);
});

test('a sentence-transformers model is proved against that library', async () => {
  const { report } = await exported('sentence-transformers/all-MiniLM-L6-v2');
  expect(report).toMatch(/^Verified against sentence-transformers/m);
});

test('a task that the checkpoint has no weights for is refused', async () => {
  await expect(
    exported(
      'distilbert/distilbert-base-uncased-finetuned-sst-2-english',
      '--task',
      'question-answering',
    ),
  ).rejects.toThrow(/no weights for question-answering/);
});
