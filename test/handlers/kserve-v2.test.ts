// The built-ins for text, pictures and sound, asked in KServe v2. The expected answers are Python's.

import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { framesOf, outcomeOf } from '../../src/tools/worker-client/batch.js';
import { notes } from '../support/audio.js';
import { fixture, modelDir, readFixture } from '../support/files.js';
import { binary, elements, outputsIn, tensor, v2Error } from '../support/kserve.js';
import { withNumbersWithin } from '../support/numbers.js';
import { json, rest, serve } from '../support/worker.js';

const { llama } = readFixture('generators.json');
const { classes, embeddings, pipelines } = readFixture('expected.json');
const bytes = (...items) => [tensor('in', 'BYTES', [items.length], elements(...items))];
const inJson = (items, parameters) => binary(bytes(...items), { parameters, outputs: [] });
const parsedFrom = (response) => outputsIn(response)[0].data.map((text) => JSON.parse(text));

describe.each(['', 'kservev2'])('with the envelope %j', (envelope) => {
  const served = (from, handler, files = {}) =>
    serve(modelDir({ from, handler, files }), { envelope });
  let generator;
  beforeAll(async () => {
    generator = await served('llama', 'text_generation');
  });

  test('each request to a generator has its own parameters', async () => {
    const cases = Object.values<{ request; answer }>(llama);
    const { responses } = await generator.predict(
      ...cases.map(({ request }) => inJson([request.inputs].flat(), request.parameters)),
    );
    expect(responses.map(parsedFrom)).toEqual(cases.map(({ answer }) => answer.flat()));
  });

  test('a request in JSON alone is served, and parameters for the server are passed over', async () => {
    const { request, answer } = llama['a repetition penalty'];
    const parameters = {
      ...request.parameters,
      priority: 1,
      timeout: 5,
      content_type: 'str',
      tenant: 'a',
      trace_id: 7,
      timestamp: 1,
      template: 'b',
      auth_token: 'c',
      max_retries: 2,
      return_address: 'd',
    };
    const body = { inputs: [tensor('in', 'BYTES', [1], [request.inputs])], parameters };
    expect(parsedFrom(await generator.one(rest(Buffer.from(JSON.stringify(body)))))).toEqual(
      answer,
    );
  });

  test.runIf(envelope)(
    "outputs that Python's envelope would pass over are passed over",
    async () => {
      const { request, answer } = llama['a repetition penalty'];
      const inputs = [tensor('in', 'BYTES', [1], [request.inputs])];
      const body = { inputs, parameters: request.parameters, outputs: [{ name: 'predict' }] };
      expect(parsedFrom(await generator.one(rest(body)))).toEqual(answer);
    },
  );

  test('a prompt keeps its line breaks', async () => {
    const [answer] = parsedFrom(await generator.one(inJson(['a\r\nb\n'], { max_new_tokens: 1 })));
    expect(answer.generated_text).toMatch(/^a\r\nb\n/);
  });

  test.each([
    [/max_new_token/, { parameters: { max_new_token: 2 } }],
    [/temprature/, { parameters: { temprature: 2 } }],
    [/max_tokens/, { parameters: { max_tokens: 2 } }],
    [/max_output_tokens/, { parameters: { max_output_tokens: 2 } }],
    [/max_len/, { parameters: { max_len: 2 } }],
    [/max_new_tokens must be/, { parameters: { max_new_tokens: 'two' } }],
    [/classification/, { outputs: [{ name: 'in', parameters: { classification: 2 } }] }],
  ])('what a generator cannot honour is refused with %s', async (message, more) => {
    expect(json(await generator.one(binary(bytes('a'), more)))).toEqual(v2Error(400, message));
  });

  test('an encoder takes its parameters', async () => {
    const tokenizer = { 'tokenizer.json': { copy: fixture('models/encoder/tokenizer.json') } };
    const worker = await served('token-classification', 'token_classification', tokenizer);
    const cases = pipelines['token-classification'].slice(0, 2);
    const { responses } = await worker.predict(
      ...cases.map(([text, parameters]) => inJson([text], parameters)),
    );
    expect(responses.map(parsedFrom)).toEqual(
      withNumbersWithin(
        1e-5,
        cases.map(([, , answer]) => answer),
      ),
    );
  });

  test('embeddings are a matrix of numbers', async () => {
    const worker = await served('encoder', 'feature_extraction');
    const cases = embeddings.slice(0, 2);
    const [output] = outputsIn(
      await worker.one(
        inJson(
          cases.map(({ text }) => text),
          {},
        ),
      ),
    );
    expect(output.shape).toEqual([2, cases[0].mean.length]);
    expect(output.data).toEqual(
      withNumbersWithin(
        1e-5,
        cases.flatMap(({ mean }) => mean),
      ),
    );
  });

  test('a picture comes as bytes, and takes no parameters', async () => {
    const worker = await served('classifier', 'image_classifier');
    const file = readFileSync(fixture('images/wide.jpg'));
    const { responses } = await worker.predict(
      inJson([file], { priority: 1, tenant: 'a' }),
      inJson([file], { top_k: 1 }),
    );
    expect(parsedFrom(responses[0])).toEqual([withNumbersWithin(1e-5, classes['wide.jpg'])]);
    expect(json(responses[1])).toEqual(v2Error(400, /takes no parameters/));
  });

  test('a recording comes as bytes, with its parameters', async () => {
    const worker = await serve(fixture('released/speech-1/whisper'), { envelope });
    const { seconds, parameters, answer } = readFixture(
      'released/speech-1/answers.json',
    ).cases.find(({ answer }) => answer.chunks);
    const request = inJson([notes(seconds)], parameters);
    const frames = [];
    const config = { continuousBatching: true };
    for await (const frame of framesOf(worker.process.socket, [request], config))
      frames.push(frame);
    const [output] = json(outcomeOf(request.id, frames)).outputs;
    expect(JSON.parse(output.data[0])).toEqual(answer);
  });
});

test('without an envelope, plain requests share a batch with those in v2', async () => {
  const worker = await serve(modelDir({ from: 'llama', handler: 'text_generation' }));
  const { request, answer } = llama['a repetition penalty'];
  const { responses } = await worker.predict(
    rest(request),
    inJson([request.inputs], request.parameters),
    rest({ ...request, inputs: 'datatype' }),
  );
  expect([json(responses[0]), parsedFrom(responses[1])]).toEqual([answer, answer]);
  expect(json(responses[2])).toEqual([{ generated_text: expect.stringMatching(/^datatype/) }]);
});
