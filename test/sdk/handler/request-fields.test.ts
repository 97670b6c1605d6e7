import { expect, test } from 'vitest';
import { requestFields } from '../../../src/sdk/handler/request-fields.js';
import { RequestProcessor } from '../../../src/sdk/handler/request-processor.js';
import { modelDir } from '../../support/files.js';
import { rest, serve } from '../../support/worker.js';

const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

test("without tracing, console and the logger still name each request's trace and its client's id", async () => {
  const source = `export function handle(data, context) {
    if (data) { console.log('plain'); context.logger.info('pino'); }
    return data;
  }`;
  const worker = await serve(modelDir({ files: { 'handler.ts': source } }));
  const sent = [
    rest('a', { Traceparent: `00-${TRACE}-${PARENT}-00` }),
    rest('b', { 'X-Request-Id': 'x'.repeat(5000) }),
  ];
  await worker.predict(...sent);
  await expect.poll(worker.records).toEqual(
    ['plain', 'pino'].map((msg) => ({
      level: 'info',
      model: 'model',
      requestIds: sent.map(({ id }) => id),
      traceIds: [TRACE, null],
      clientRequestIds: [null, 'x'.repeat(128)],
      msg,
    })),
  );
});

test.each([
  [`01-${TRACE}-${PARENT}-01-more`, [TRACE]],
  [`00-${TRACE}-${PARENT}-01-more`, undefined],
  [`ff-${TRACE}-${PARENT}-01`, undefined],
  [`00-${TRACE.toUpperCase()}-${PARENT}-01`, undefined],
  [`00-${'0'.repeat(32)}-${PARENT}-01`, undefined],
  [`00-${TRACE}-${'0'.repeat(16)}-01`, undefined],
])('by W3C Trace Context, %s names the traces %j', (traceparent, traceIds) => {
  expect(requestFields(['id'], [new RequestProcessor({ traceparent })]).traceIds).toEqual(traceIds);
});
