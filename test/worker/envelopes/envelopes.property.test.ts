import fc from 'fast-check';
import { expect, test } from 'vitest';
import { modelDir } from '../../support/files.js';
import { checkProperty } from '../../support/property.js';
import { json, rest, serve } from '../../support/worker.js';

// BYTES data may be ragged, and a result may not: that would be the handler's fault, and a 503.
const ECHO = `import { PredictionException } from 'torchserve-node';
  const dataOf = ({ datatype, data }) => datatype === 'BYTES' && Array.isArray(data) ? data.flat(Infinity) : data;
  export const handle = (data) => data?.map((item) => item === 'bad' ? new PredictionException('bad', 422) : item?.datatype ? dataOf(item) : item)`;
const echo = (envelope) => serve(modelDir({ files: { 'handler.ts': ECHO } }), { envelope });
const some = (item) => fc.array(item, { minLength: 1, maxLength: 4 });

test.each(['json', 'kserve'])(
  '%s answers each request of any batch with its own instances, or its own error',
  async (envelope) => {
    const worker = await echo(envelope);
    const instance = fc.oneof(
      fc.integer(),
      fc.string(),
      fc.array(fc.integer()),
      fc.constant('bad'),
      fc.base64String().map((b64) => ({ b64: Buffer.from(b64, 'base64').toString('base64') })),
    );
    await checkProperty(
      fc.asyncProperty(some(fc.array(instance, { maxLength: 4 })), async (batch) => {
        const { responses } = await worker.predict(
          ...[...batch, []].map((instances) => rest({ instances })),
        );
        batch.forEach((instances, idx) => {
          if (instances.includes('bad')) expect(responses[idx].status).toBe(422);
          else expect(json(responses[idx])).toEqual({ predictions: instances });
        });
      }),
    );
  },
);

test('kservev2 gives any batch of tensors back under their ids, names and shapes', async () => {
  const worker = await echo('kservev2');
  const tensor = fc
    .tuple(fc.string(), some(fc.integer({ min: 1, max: 3 })))
    .chain(([name, shape]) => {
      const size = shape.reduce((a, b) => a * b);
      return fc
        .array(fc.maxSafeInteger(), { minLength: size, maxLength: size })
        .map((data) => ({ name, datatype: 'INT64', shape, data }));
    });
  await checkProperty(
    fc.asyncProperty(some(fc.record({ id: fc.uuid(), inputs: some(tensor) })), async (batch) => {
      const { responses } = await worker.predict(...batch.map((body) => rest(body)));
      expect(responses.map(json).map(({ id, outputs }) => ({ id, inputs: outputs }))).toEqual(
        batch,
      );
    }),
  );
});

test.each(['json', 'kservev2'])(
  '%s answers any JSON at all with a 200 or a 400',
  async (envelope) => {
    const worker = await echo(envelope);
    const junk = fc.jsonValue({ maxDepth: 2 });
    const tensor = fc.record({
      name: fc.oneof(fc.string(), junk),
      datatype: fc.oneof(fc.constantFrom('BYTES', 'FP32', 'BOOL', 'UINT8'), junk),
      shape: fc.oneof(fc.array(fc.integer({ min: -2, max: 2 }), { maxLength: 3 }), junk),
      data: fc.oneof(fc.array(fc.nat(1), { maxLength: 4 }), junk),
    });
    const body = fc.oneof(
      junk,
      fc.record({ instances: junk }),
      fc.record({ id: junk, inputs: fc.array(fc.oneof(tensor, junk), { maxLength: 2 }) }),
    );
    await checkProperty(
      fc.asyncProperty(body, async (value) => {
        expect([200, 400]).toContain(
          (await worker.one(rest(Buffer.from(JSON.stringify(value))))).status,
        );
      }),
    );
  },
);
