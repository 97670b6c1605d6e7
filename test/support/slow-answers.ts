// What a client sees of a slow answer, which must be the same behind the frontend and behind `dev`.

import { expect, test } from 'vitest';
import { postJson } from './command.js';
import { fixtureModel, modelDir } from './files.js';

const CONFIG = { continuousBatching: true, batchSize: 8, maxBatchDelay: 100 };

/** Each test has a model to itself, so that they can run together. */
export const slowModels = () => ({
  beside: fixtureModel('scripted.ts:slow', CONFIG, 'beside'),
  alone: fixtureModel('scripted.ts:slow', CONFIG, 'alone'),
  abandoned: modelDir({
    from: 'generator',
    handler: 'text_generation',
    config: CONFIG,
    name: 'abandoned',
  }),
});

export function testSlowAnswers(urlOf: (model: string) => string) {
  const call = (model, body, init = {}) => postJson(urlOf(model), body, init);

  test.concurrent(
    'a slow answer is what a quick one is, and a failure beside it does not parse',
    async () => {
      const echo = [{ text: 'é' }];
      const [quick, slow, failed] = await Promise.all(
        [{ echo }, { work: 2800, echo }, { work: 2300, fail: 'late' }].map((script) =>
          call('beside', script),
        ),
      );
      const seen = async (response) => [
        response.status,
        response.headers.get('content-type'),
        await response.text(),
      ];
      expect([quick, slow].map(({ headers }) => headers.has('content-length'))).toEqual([
        true,
        false,
      ]);
      expect(await seen(slow)).toEqual(await seen(quick));
      expect(await failed.text()).toMatch(/^The request failed\.\n\{"error":.*late/);
    },
  );

  test.concurrent(
    'a slow answer that fails alone breaks its connection, and the model goes on',
    async () => {
      const response = await call('alone', { work: 2300, fail: 'late' });
      await expect(response.text()).rejects.toThrow('terminated');
      expect(await (await call('alone', { echo: 'next' })).text()).toBe('next');
    },
  );

  test('eight clients that have left do not keep a short request waiting', async () => {
    const parameters = { min_new_tokens: 40, max_new_tokens: 40 };
    const long = { inputs: Array(2048).fill('Hello'), parameters };
    const leaving = Array.from({ length: 8 }, () =>
      call('abandoned', long, { signal: AbortSignal.timeout(1000) }).catch(({ name }) => name),
    );
    expect(await Promise.all(leaving)).toEqual(Array(8).fill('TimeoutError'));
    const start = performance.now();
    const short = await call('abandoned', { inputs: 'Hello', parameters: { max_new_tokens: 2 } });
    expect(await short.json()).toEqual([{ generated_text: expect.stringMatching(/^Hello/) }]);
    expect(performance.now() - start).toBeLessThan(4000);
  });
}
