import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import {
  BaseHandler,
  Context,
  defineHandler,
  MetricsStore,
  PredictionException,
  RequestProcessor,
} from '../../../src/public/index.js';
import { mockContext } from '../../../src/tools/testing/index.js';
import { readFixture } from '../../support/files.js';

const contextFor = (...requests) => mockContext({ requests });

/** PyTorch's profiler, and two steps of reading metrics.yaml that the worker does itself. */
const WITHOUT_TWIN = ['profiler_args', 'config_file_path', 'initialize_cache'];

test.each([
  ['Context', new Context('m', '.')],
  ['RequestProcessor', new RequestProcessor()],
  ['BaseHandler', new BaseHandler()],
  ['MetricsStore', new MetricsStore(null, 'm')],
])("every public name of Python's %s has a camelCase twin", (name, ours) => {
  const names = readFixture('expected.json').names[name].filter(
    (key) => !WITHOUT_TWIN.includes(key),
  );
  expect(names.length).toBeGreaterThan(5);
  expect(
    names.filter((key) => !(key.replace(/_(.)/g, (_, letter) => letter.toUpperCase()) in ours)),
  ).toEqual([]);
});

test('each request has its own headers and status, and header names ignore case', () => {
  const context = contextFor({ 'X-A': '1' }, { ts_request_sequence_id: 's' });
  context.setResponseHeader(1, 'Content-Type', 'a/b');
  context.setResponseContentType(1, 'c/d');
  context.setResponseStatus(201, 'Created', 1);
  expect([
    context.getRequestHeader(0, 'x-a'),
    context.getRequestHeader(1, 'x-a'),
    context.getSequenceId(1),
    context.getRequestId(1),
  ]).toEqual(['1', undefined, 's', 'request-1']);
  expect([context.getResponseHeaders(0), context.getResponseHeaders(1)]).toEqual([
    {},
    { 'Content-Type': 'c/d' },
  ]);
  expect([context.getResponseStatus(0), context.getResponseStatus(1)]).toEqual([
    [200, null],
    [201, 'Created'],
  ]);
  context.setAllResponseStatus(202, 'Accepted');
  expect(context.getResponseStatus(0)).toEqual([202, 'Accepted']);
  expect(() => context.getRequestHeader(2, 'a')).toThrow('no request at index 2: the batch has 2');
});

const inputOf = async (input, row) =>
  (await defineHandler({ input, inference: (batch) => batch })([row], contextFor({})))[0];
const bytes = (text) => Buffer.from(text);

test.each([
  ['data before body', undefined, { body: 1, data: 2 }, 2],
  ['all parameters when there is neither', undefined, { a: 1 }, { a: 1 }],
  ['bytes when there is no schema', undefined, { body: bytes('{}') }, bytes('{}')],
  ['bytes as they are, first', z.instanceof(Buffer), { body: bytes('1') }, bytes('1')],
  [
    'bytes as JSON, with a byte-order mark',
    z.object({ a: z.number() }),
    { body: bytes('\ufeff{"a":1}') },
    { a: 1 },
  ],
  [
    'bytes as JSON, although a schema with no required field would take them as they are',
    z.object({ k: z.number().default(5) }),
    { body: bytes('{"k":2}') },
    { k: 2 },
  ],
  ['bytes, for a schema that takes anything', z.unknown(), { body: bytes('{}') }, bytes('{}')],
  ['bytes as text, last', z.string(), { body: bytes('123') }, '123'],
  [
    'form fields as JSON or text',
    z.object({ a: z.string(), n: z.number() }),
    { a: bytes('hi'), n: bytes('2') },
    { a: 'hi', n: 2 },
  ],
  [
    "the schema's own output",
    z.string().transform(async (text) => text.length),
    { body: 'abc' },
    3,
  ],
])('the input is %s', async (_, schema, row, expected) =>
  expect(await inputOf(schema, row)).toEqual(expected),
);

test('a refused input is told which field of its JSON is wrong', async () => {
  const result = await inputOf(z.object({ items: z.array(z.string()) }), {
    body: bytes('{"items":["a",2]}'),
  });
  expect(result).toBeInstanceOf(PredictionException);
  expect(result).toMatchObject({
    errorCode: 400,
    message: 'Invalid input: items.1: expected string, received number',
  });
});

test('inference that loses a request fails the batch, instead of shifting the answers', async () => {
  const handle = defineHandler({ inference: (batch) => batch.slice(1) });
  await expect(handle([{ body: 1 }, { body: 2 }], contextFor({}, {}))).rejects.toThrow(
    'number of batch response mismatched',
  );
});

test("outside a worker, the logger prints the worker's format to the console, at the config's level", () => {
  const log = vi.spyOn(console, 'log').mockReturnValue();
  const { logger } = mockContext({ config: { node: { logLevel: 'info' } } });
  logger.debug('hidden');
  logger.info('shown');
  expect(log.mock.calls).toEqual([
    ['{"level":"info","model":"model","requestIds":["request-0"],"msg":"shown"}'],
  ]);
  log.mockRestore();
});
