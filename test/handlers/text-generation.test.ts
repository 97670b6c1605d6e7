import { beforeAll, expect, test } from 'vitest';
import { modelDir, readFixture } from '../support/files.js';
import { again, chunksFor, describeRequest, grpc, json, rest, serve } from '../support/worker.js';

const { pipelines, chances } = readFixture('expected.json');
const CASES = pipelines['text-generation'];
const [[PROMPT, GREEDY, [{ generated_text: TEXT }]]] = CASES;
const generator = (more = {}) =>
  serve(modelDir({ from: 'generator', handler: 'text_generation', ...more }));
const ask = (parameters, inputs = PROMPT) => rest({ inputs, parameters });
const tokensOf = (response) => json(response)[0].generated_token_ids.slice(PROMPT.length);
let worker;
beforeAll(async () => {
  worker = await generator();
});

test("a batch of uneven prompts gets the pipeline's texts, as JSON, over REST and gRPC", async () => {
  const requests = CASES.map(([inputs, parameters], index) =>
    (index ? rest : grpc)({ inputs, parameters }),
  );
  const { responses } = await worker.predict(...requests);
  expect(responses.map(json)).toEqual(CASES.map(([, , answer]) => answer));
  expect(responses[1].contentType).toBe('application/json');
});

test('with its weights mapped, it scores only the last position, and the texts stay the same', async () => {
  const mapped = await generator({ config: { node: { mapWeights: true } } });
  const requests = CASES.map(([inputs, parameters]) => rest({ inputs, parameters }));
  const { responses } = await mapped.predict(...requests);
  expect(responses.map(json)).toEqual(CASES.map(([, , answer]) => answer));
  expect(json(await mapped.one(describeRequest())).outputs[0].dims[1]).toBe(1);
});

test('several requests are decoded in one model step', async () => {
  const source = `import { InferenceSession } from 'onnxruntime-node'; import { defineGenerator } from 'torchserve-node/text';
    const { run } = InferenceSession.prototype;
    InferenceSession.prototype.run = function (feeds, ...rest) { console.log('run', feeds.input_ids.dims.join('x')); return run.call(this, feeds, ...rest); };
    export const handle = defineGenerator('causal');`;
  const counting = await generator({
    handler: 'handler.ts',
    config: { node: { warmup: false } },
    files: { 'handler.ts': source },
  });
  await counting.predict(
    ...[
      ['a', 4],
      ['abc', 2],
      ['ab', 3],
    ].map(([prompt, limit]) => ask({ max_new_tokens: limit, min_new_tokens: limit }, prompt)),
  );
  await expect
    .poll(() => counting.log().match(/(?<=run ).*/g))
    .toEqual(['1x1', '1x2', '1x3', '3x1', '2x1', '1x1']);
});

test.each(CASES)(
  'a stream for %j adds up to the same text, with no character split',
  async (prompt, parameters, [{ generated_text: text }]) => {
    const request = rest({ inputs: prompt, parameters, stream: true });
    const chunks = chunksFor(request, await worker.frames(request)).map((chunk) =>
      chunk.replace(/^\w+:/, ''),
    );
    expect(chunks.length).toBeGreaterThan(5);
    expect(prompt + chunks.join('')).toBe(text);
  },
);

test('the expected texts hold characters of several bytes', () => {
  expect(
    CASES.map(([prompt, , [{ generated_text: text }]]) => text.slice(prompt.length)).join(),
  ).toMatch(/[\u0080-\ufffc]/);
});

test("sampling draws with Transformers' chances for temperature, top-k and top-p", async () => {
  const DRAWS = 1000;
  const parameters = {
    temperature: 0.5,
    top_k: 10,
    top_p: 0.8,
    max_new_tokens: 1,
    return_tensors: true,
  };
  const { responses } = await worker.predict(
    ...Array.from({ length: DRAWS }, (_, seed) => ask({ ...parameters, seed })),
  );
  const drawn = responses.map((response) => String(tokensOf(response)));
  expect([...new Set(drawn)].sort()).toEqual(Object.keys(chances).sort());
  for (const token in chances)
    expect(drawn.filter((one) => one === token).length / DRAWS).toBeCloseTo(chances[token], 1);
});

test('a seed gives the same tokens alone and in a batch, and another seed gives others', async () => {
  const seeded = (seed) => ask({ seed, temperature: 2, max_new_tokens: 20, return_tensors: true });
  const alone = tokensOf(await worker.one(seeded(1)));
  const [other, same] = (await worker.predict(seeded(2), seeded(1))).responses.map(tokensOf);
  expect(same).toEqual(alone);
  expect(other).not.toEqual(alone);
});

test('it stops after a stop string, which is kept', async () => {
  const { 0: stop, index } = /[!-~]/.exec(TEXT.slice(PROMPT.length + 3));
  const end = Math.min(PROMPT.length + 3 + index, TEXT.indexOf(stop, PROMPT.length)) + 1;
  expect(json(await worker.one(ask({ ...GREEDY, stop_strings: ['never', stop] })))).toEqual([
    { generated_text: TEXT.slice(0, end) },
  ]);
});

test('settings come from the request, then the YAML, then generation_config.json, and one that is not supported is named', async () => {
  const files = {
    'generation_config.json':
      '{"max_new_tokens": 9, "do_sample": false, "repetition_penalty": 1.3, "guidance_scale": 4, "length_penalty": 1.0}',
  };
  const configured = await generator({
    files,
    config: { handler: { max_length: PROMPT.length + 6, return_tensors: true, top_a: 0.5 } },
  });
  const { responses } = await configured.predict(ask({}), ask({ max_new_tokens: 3 }));
  const greedy = tokensOf(await worker.one(ask({ ...GREEDY, return_tensors: true })));
  expect(responses.map(tokensOf)).toEqual([greedy.slice(0, 6), greedy.slice(0, 3)]);
  expect(configured.log().match(/^.*? is not (implemented|supported)/gm)).toEqual([
    'guidance_scale in generation_config.json is not implemented',
    'handler.top_a is not supported',
  ]);
});

test.each([
  [{ num_beams: 0 }, PROMPT, /num_beams must be a whole number/],
  [{ top_p: 2 }, PROMPT, /top_p must be a number from 0 to 1/],
  [{}, 'x'.repeat(128), /too long for the model, which takes 128 tokens/],
  [{ max_new_tokens: 124 }, PROMPT, /has room for 123/],
  [{ stream: true }, ['a', 'b'], /one input/],
  [{}, '', /empty/],
])('%j gets a 400 alone: %#', async (parameters, inputs, message) => {
  const { responses } = await worker.predict(ask(parameters, inputs), ask({ num_beams: 1 }));
  expect(responses.map(({ status }) => status)).toEqual([400, 200]);
  expect(json(responses[0]).message).toMatch(message);
});

test('a long list of prompts leaves room for another request', async () => {
  const stepped = await generator({ config: { continuousBatching: true } });
  const list = ask({ max_new_tokens: 50, min_new_tokens: 50 }, Array(200).fill('a'));
  await stepped.predict(list);
  const short = ask({ max_new_tokens: 1 });
  expect((await stepped.predict(list, short)).responses.map(({ id }) => id)).toEqual([short.id]);
});

test('a list that is longer than its share is answered whole, in order', async () => {
  const cases = Array.from({ length: 20 }, (_, index) => CASES[index % 3]);
  expect(
    json(
      await worker.one(
        ask(
          GREEDY,
          cases.map(([prompt]) => prompt),
        ),
      ),
    ),
  ).toEqual(cases.map(([, , answer]) => answer));
});

test("without a generation_config.json, config.json's settings count", async () => {
  const config = JSON.stringify({
    ...readFixture('models/generator/config.json'),
    ...GREEDY,
    guidance_scale: 4,
  });
  const older = await generator({ files: { 'config.json': config } });
  expect(json(await older.one(ask({})))).toEqual([{ generated_text: TEXT }]);
  expect(older.log()).toContain('guidance_scale in config.json is not implemented');
});

test('under continuous batching, a request is not disturbed by one that joins and then loses its client', async () => {
  const stepped = await generator({ config: { continuousBatching: true } });
  const [staying, leaving] = [
    ask({ ...GREEDY, stream: true }),
    ask({ max_new_tokens: 50, min_new_tokens: 50 }, 'A much longer prompt'),
  ];
  const frames = [await stepped.predict(staying)];
  for (let step = 0; !chunksFor(staying, frames).at(-1)?.startsWith('false'); step++) {
    frames.push(await stepped.predict(again(staying), ...(step > 2 && step < 8 ? [leaving] : [])));
  }
  expect(
    PROMPT +
      chunksFor(staying, frames)
        .map((chunk) => chunk.replace(/^\w+:/, ''))
        .join(''),
  ).toBe(TEXT);
});
