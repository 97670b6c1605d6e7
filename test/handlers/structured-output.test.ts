// A model with random weights tries whatever the mask allows. Zod judges the answers, and the worker does not use it.

import { beforeAll, expect, test } from 'vitest';
import { z } from 'zod';
import { fixture, modelDir } from '../support/files.js';
import { json, rest, serve } from '../support/worker.js';

let worker;
beforeAll(async () => {
  const files = { './': { copy: fixture('packed/tokenizer') } };
  worker = await serve(modelDir({ from: '../packed/llama', handler: 'text_generation', files }));
});

const requestFor = (format, n = 1) =>
  rest(
    { prompt: 'a', n, seed: 1, temperature: 2, max_tokens: 250, response_format: format },
    { url_path: 'v1/completions' },
  );
const formatOf = (schema) => ({ type: 'json_schema', json_schema: { name: 'answer', schema } });

async function finished(format, n) {
  const { error, choices } = json(await worker.one(requestFor(format, n)));
  expect(error).toBeUndefined();
  return choices.filter((one) => one.finish_reason === 'stop').map(({ text }) => JSON.parse(text));
}

const Pet = z.strictObject({ kind: z.enum(['cat', 'Zoë', 'a "b"']), tame: z.boolean().optional() });

test.each(
  Object.entries({
    'objects that are referred to': z.strictObject({ first: Pet, second: Pet.nullable() }),
    'a union of objects': z.discriminatedUnion('is', [
      z.strictObject({ is: z.literal('a'), n: z.literal([1, 22]) }),
      z.strictObject({ is: z.literal('b'), on: z.null() }),
    ]),
    lists: z.strictObject({
      some: z.array(z.boolean()).min(1).max(3),
      pair: z.tuple([z.null(), z.int().min(-7).max(1234)]),
    }),
    ranges: z.strictObject({
      share: z.number().min(0).max(1),
      low: z.number().gt(-3).lt(12),
      age: z.int().gt(116).lt(126).nullable(),
      any: z.int(),
      small: z.number().gt(-0.25).max(0.031),
    }),
    lengths: z.strictObject({ name: z.string().min(2).max(4), none: z.string().max(0) }),
    patterns: z.strictObject({
      code: z.string().regex(/^[A-Z]{2}-\d.[^a]\s\S(é|ü)$/u),
      day: z.iso.date(),
      sure: z.string().regex(/^yes$|^no$/),
      side: z.string().regex(/left|right/),
    }),
  }),
)('with %s, all sampled answers are valid', async (_, type) => {
  const answers = await finished(formatOf(z.toJSONSchema(type, { reused: 'ref' })), 12);
  expect(new Set(answers.map((answer) => JSON.stringify(answer))).size).toBeGreaterThan(2);
  expect(answers.filter((answer) => !type.safeParse(answer).success)).toEqual([]);
});

test('stop is refused beside a format, since it would cut the answer short', async () => {
  const body = { prompt: 'a', stop: '\n', response_format: { type: 'json_object' } };
  const { error } = json(await worker.one(rest(body, { url_path: 'v1/completions' })));
  expect(error).toMatchObject({ param: 'stop', code: 'unsupported_parameter' });
});

test("text_offset counts characters as Python's indexes do", async () => {
  const body = { prompt: '🎉🎉 a', logprobs: 0, response_format: formatOf({ const: '🎉b' }) };
  const [{ logprobs }] = json(await worker.one(rest(body, { url_path: 'v1/completions' }))).choices;
  expect([logprobs.text_offset[0], logprobs.text_offset.at(-1)]).toEqual([4, 7]);
});

test('json_object gives objects', async () => {
  const answers = await finished({ type: 'json_object' }, 30);
  expect(answers).not.toEqual([]);
  expect(answers.filter((answer) => answer?.constructor !== Object)).toEqual([]);
});

test.each([
  [{ type: 'array', uniqueItems: true }, 'uniqueItems is not supported'],
  [{ properties: { a: { type: 'integer', multipleOf: 5 } } }, 'at #/properties/a, multipleOf'],
  [{ type: 'string', pattern: '(?<=a)b' }, 'cannot look around'],
  [{ type: 'string', pattern: '["a]' }, 'that JSON escapes'],
  [{ type: 'string', pattern: '[^é]' }, 'outside ASCII'],
  [{ type: 'string', pattern: 'a+', maxLength: 3 }, 'cannot stand beside a pattern'],
  [{ anyOf: [{ type: 'integer' }], minimum: 3 }, 'minimum cannot stand beside anyOf'],
  [{ type: 'object', required: ['a'] }, 'not among its properties'],
  [{ $ref: 'other.json' }, 'other.json'],
  [{ type: 'integr' }, 'schema is invalid'],
  [{ type: 'integer', minimum: 5, maximum: 4 }, 'no integer is in its range'],
  [{ type: 'array', minItems: 5, maxItems: 4 }, 'no grammar can be made'],
  [{ type: 'string', pattern: '((((((a){99}){99}){99}){99}){99}){99}' }, 'cannot be enforced'],
  [{ oneOf: [{ type: 'null' }, { const: null }] }, 'the answer broke #/oneOf'],
])('%j is refused, and its neighbour is answered', async (schema, message) => {
  const { responses } = await worker.predict(
    requestFor(formatOf(schema)),
    requestFor(formatOf({ const: 7 })),
  );
  expect(responses.map(({ status }) => status)).toEqual([400, 200]);
  expect(responses.map(json)).toMatchObject([
    { error: { param: 'response_format', message: expect.stringContaining(message) } },
    { choices: [{ text: '7' }] },
  ]);
});
