import { expect, test } from 'vitest';
import { cli } from '../support/command.js';
import { fixture, folderWith, modelDir, readFixture } from '../support/files.js';
import { largestDifference, withScoresWithin } from '../support/numbers.js';
import { json, rest, serve } from '../support/worker.js';

const { pipelines, texts, logits } = readFixture('tokenizers/pipelines.json');
const HANDLERS = {
  'text-classification': 'text_classifier',
  'fill-mask': 'fill_mask',
  'token-classification': 'token_classification',
  'question-answering': 'question_answering',
};
const modelFor = (task, settings, config = undefined) =>
  modelDir({
    from: task,
    handler: HANDLERS[task],
    config,
    files: {
      'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') },
      'tokenizer_config.json': JSON.stringify(settings),
    },
  });

test.each(pipelines)(
  '$task with $settings answers as the pipeline does',
  async ({ task, settings, inputs, parameters, python }) => {
    const answer = json(
      await (await serve(modelFor(task, settings))).one(rest({ inputs, parameters })),
    );
    const asPipeline =
      task === 'text-classification'
        ? Object.entries<number>(answer)
            .map(([label, score]) => ({ label, score }))
            .sort((a, b) => b.score - a.score)
        : answer;
    expect(asPipeline).toEqual(withScoresWithin(1e-5, python));
  },
);

test.each([
  ['whose positions start after the padding id', 'roberta-positions'],
  ['that reads its last position', 'xlnet-last'],
])("a model %s gives a mixed batch PyTorch's logits for each text alone", async (_, from) => {
  const files = {
    'tokenizer.json': { copy: fixture('tokenizers/byte-level.json') },
    'tokenizer_config.json': '{"tokenizer_class": "PreTrainedTokenizerFast"}',
  };
  const worker = await serve(modelDir({ from, handler: 'text_classifier', files }));
  const answers = json(await worker.one(rest({ inputs: texts, function_to_apply: 'none' })));
  expect(largestDifference(answers.flatMap(Object.values), logits[from].flat())).toBeLessThan(1e-4);
});

test.each([
  ['fill-mask', { tokenizer_class: 'BertJapaneseTokenizer' }, 'BertJapaneseTokenizer'],
  ['question-answering', { padding_side: 'left' }, 'padding_side'],
])(
  '%s with %j is served with a warning, and packed only if that is accepted',
  async (task, settings, name) => {
    const complaint = `${name} in tokenizer_config.json is not implemented`;
    const dir = modelFor(task, settings);
    const worker = await serve(dir);
    await expect.poll(() => worker.log()).toContain(complaint);
    const pack = (model) => cli(['pack', model, '--export-path', folderWith()]);
    expect(await pack(dir)).toMatchObject({ code: 1, stderr: expect.stringContaining(complaint) });
    const accepted = modelFor(task, settings, { node: { acceptUnsupported: [name] } });
    expect(await pack(accepted)).toMatchObject({ code: 0 });
  },
);
