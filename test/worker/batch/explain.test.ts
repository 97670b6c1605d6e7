import { beforeAll, expect, test } from 'vitest';
import { modelDir } from '../../support/files.js';
import { rest, serve } from '../../support/worker.js';

let worker;
beforeAll(async () => {
  const handler = `export const handle = (data, context) => data?.map(({ body }, idx) =>
    new Function('headers', 'context', body)(context.getAllRequestHeader(idx), context) ?? 'prediction')`;
  worker = await serve(modelDir({ files: { 'handler.ts': handler } }));
});
const explain = (code) =>
  worker.predict(rest(code, { explain: 'True', Accept: '*/*', Authorization: 'Bearer key' }));

test.each([
  'console.log(headers)',
  'console.log(JSON.stringify(headers), JSON.stringify(headers))',
  'context.logger.info({ headers })',
  'context.logger.info(headers)',
  'console.log({ ...headers }, Object.entries(headers))',
  'for (const name in headers) console.log(name, headers[name])',
  'for (const name in headers) if (headers[name]) console.log(name, headers[name])',
  'Object.keys(headers).filter((name) => headers[name]).map((name) => headers[name])',
  `Object.keys(headers).filter((name) => name !== 'Authorization').map((name) => headers[name])`,
  'console.log(headers.Host)',
])('a handler that only does %s cannot explain', async (code) => {
  expect((await explain(code)).code).toBe(501);
});

test.each([
  `return headers.explain`,
  `const { explain } = headers; return explain`,
  `console.log(JSON.stringify(headers)); return headers.explain`,
  `console.log(Object.keys(headers)); return headers.explain`,
  `console.log(JSON.stringify(headers), headers.Host); return headers.explain`,
  `console.log(Object.keys(headers)); return context.getRequestHeader(0, 'Explain')`,
])('a handler that does %s can', async (code) => {
  expect(String((await explain(code)).responses[0].body)).toBe('True');
});
