import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { outputOf, pack } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { exported, pipeline, script } from '../support/real-models.js';
import { startStock } from '../support/torchserve.js';
import { rest, serve, streamFlag } from '../support/worker.js';

const PROMPTS = [
  'translate English to German: The house by the river is wonderful in the spring.',
  'def add(a, b):',
  'translate English to French: When the ferry finally reached the northern islands, all of the shops had closed, and we walked to the inn in the rain.',
  'Café 世界 🙂 is',
];
const LIMITS = [24, 9, 30, 16];
const GREEDY = { do_sample: false, num_beams: 1 };

/** Drives continuous batching as the frontend does. Request `n` arrives `n * gap` steps after the first. */
async function staggered(worker, bodies, gap) {
  const requests = bodies.map((body) => rest(body));
  const texts = new Map(requests.map(({ id }) => [id, '']));
  const finished = new Set();
  for (let step = 0; finished.size < requests.length; step++) {
    const active = requests.filter(({ id }, index) => index * gap <= step && !finished.has(id));
    for (const response of active.length > 0 ? (await worker.predict(...active)).responses : []) {
      texts.set(response.id, texts.get(response.id) + response.body);
      if (streamFlag(response) !== 'true') finished.add(response.id);
    }
  }
  return [...texts.values()];
}

describe.each([
  ['distilbert/distilgpt2', 'text-generation'],
  ['t5-small', 'text2text-generation'],
  ['gpt-neo', 'text-generation'],
  ['gpt-neox', 'text-generation'],
  ['codegen', 'text-generation'],
  ['codet5', 'text2text-generation'],
])('%s', (name, task) => {
  const casesWith = (more) =>
    PROMPTS.map((prompt, index) => [prompt, { ...GREEDY, max_new_tokens: LIMITS[index], ...more }]);
  const bodiesOf = (cases) => cases.map(([inputs, parameters]) => ({ inputs, parameters }));
  const tokenCases = casesWith({ return_tensors: true });
  const textCases = [
    ...casesWith({}),
    ...casesWith({ repetition_penalty: 1.5, min_new_tokens: 5 }),
    [PROMPTS.slice(0, 2), { ...GREEDY, max_new_tokens: 4 }],
  ];
  const beamCases = [
    ...casesWith({ num_beams: 4, return_tensors: true }),
    ...casesWith({
      num_beams: 3,
      num_return_sequences: 2,
      length_penalty: 2,
      early_stopping: true,
      no_repeat_ngram_size: 2,
    }),
  ];
  let original, model, worker, tokens, texts, searches;

  beforeAll(async () => {
    const source = name.includes('/') ? name : folderWith();
    if (source !== name) await script('checkpoints.py', name, source);
    original = source;
    model = await exported(source);
    const answers = await pipeline(task, source, [...beamCases, ...tokenCases, ...textCases]);
    searches = answers.splice(0, beamCases.length);
    [tokens, texts] = [answers.slice(0, PROMPTS.length), answers.slice(PROMPTS.length)];
    worker = await serve(model.dir);
    return () => worker.process.kill();
  });

  test('the tokens to compare are varied', () => {
    const generated = tokens.flatMap(([{ generated_token_ids: ids }], index) =>
      ids.slice(-LIMITS[index]),
    );
    expect(new Set(generated).size).toBeGreaterThan(20);
  });

  test.each([
    ['alone', 40],
    ['batched', 0],
    ['joining mid-generation', 3],
  ])("greedy tokens are Python's: %s", async (_, gap) => {
    expect(
      (await staggered(worker, bodiesOf(tokenCases), gap)).map((text) => JSON.parse(text)),
    ).toEqual(tokens);
  });

  test.each([
    ['batched', 0],
    ['joining mid-generation', 3],
  ])("beams give Python's tokens and texts: %s", async (_, gap) => {
    expect(
      (await staggered(worker, bodiesOf(beamCases), gap)).map((text) => JSON.parse(text)),
    ).toEqual(searches);
  });

  test("texts are the pipeline's, also with a repetition penalty and for a list", async () => {
    expect(
      (await staggered(worker, bodiesOf(textCases), 1)).map((text) => JSON.parse(text)),
    ).toEqual(texts);
  });

  test('a stream adds up to the same text', async () => {
    const streams = await staggered(
      worker,
      bodiesOf(casesWith({ stream: true, return_full_text: true })),
      2,
    );
    expect(streams).toEqual(
      texts.slice(0, PROMPTS.length).map(([{ generated_text: text }]) => text),
    );
  });

  if (name !== 't5-small') return;

  test('from a pytorch_model.bin folder, it serves on stock TorchServe', async () => {
    const root = folderWith({ 'example.txt': `${PROMPTS[0]}\n` });
    mkdirSync(join(root, 'models/store'), { recursive: true });
    await pack([model.dir, '--model-name', 't5', '--export-path', 'models/store'], { cwd: root });
    const server = await startStock('models/store/', {
      models: ['models/store/t5.mar'],
      files: { models: { copy: join(root, 'models') } },
    });
    const answer = await outputOf('curl', [
      '-s',
      '-X',
      'POST',
      `${server.inference}/predictions/t5`,
      '-T',
      join(root, 'example.txt'),
    ]);
    expect([JSON.parse(answer)]).toEqual(await pipeline(task, original, [[PROMPTS[0], {}]]));
    await server.stop();
  });
});
