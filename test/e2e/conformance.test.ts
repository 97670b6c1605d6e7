// Twin handlers on the Python worker and on ours, behind one real frontend; and ours behind `dev`.
// Every difference that is expected here is listed in docs/reference/differences.md.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { outputOf, pack, startDev } from '../support/command.js';
import { fixture, folderWith } from '../support/files.js';
import { grpcClient } from '../support/grpc.js';
import { archiver, startStock } from '../support/torchserve.js';

const store = folderWith();
const files = folderWith({
  binary: Buffer.from([0, 1, 2, 254, 255]),
  'a.json': '{"a":1}',
  'bom.json': '\ufeff{"a":1}',
  'a.txt': 'hi',
  'deep.json': '['.repeat(600) + ']'.repeat(600),
});
let server, dev, grpc;

beforeAll(async () => {
  await archiver(store, 'python', ['--handler', fixture('handlers/probe.py')]);
  await pack([
    '--model-name',
    'node',
    '--handler',
    fixture('handlers/probe.ts'),
    '--export-path',
    store,
  ]);
  server = await startStock(store, { properties: { model_metrics_auto_detect: true } });
  dev = await startDev([join(store, 'node.mar')]);
  grpc = await grpcClient(server.grpcPort);
});

const TRANSPORT_HEADERS =
  /^(x-request-id|pragma|cache-control|expires|connection|keep-alive|date|content-length)$/;

async function call(base, model, args, path = '/predictions/MODEL') {
  const out = join(files, 'out');
  const head = await outputOf(
    'curl',
    [
      '-sS',
      '-m',
      '20',
      '-D',
      '-',
      '-o',
      out,
      '-H',
      'Expect:',
      base + path.replace('MODEL', model),
      ...args,
    ],
    { cwd: files },
  );
  const [statusLine, ...lines] = head.trim().split('\r\n');
  const headers = lines
    .map((line) => line.split(': '))
    .map(([name, value]) => [name.toLowerCase(), value]);
  return {
    status: Number(statusLine.split(' ')[1]),
    headers: Object.fromEntries(headers.filter(([name]) => !TRANSPORT_HEADERS.test(name))),
    body: readFileSync(out, 'latin1'),
  };
}

const typed = (type, data) => ['-H', `Content-Type: ${type}`, '--data-binary', data];
const probe = (name, args = typed('text/plain', 'x')) => ['-H', `x-case: ${name}`, ...args];
const typedAsJson = (python) => ({
  ...python,
  headers: { ...python.headers, 'content-type': 'application/json' },
});
const withBody = (body) => (python) => typedAsJson({ ...python, body });
const asDict = withBody(JSON.stringify({ body: { type: 'dict', value: { a: 1 } } }, null, 2));
const refused = (message) => (python) => ({
  ...typedAsJson(python),
  status: 400,
  body: expect.stringMatching(message),
});
const same = (python) => python;

/** What is sent, and how our answer follows from Python's. */
const CASES = [
  ['bytes with no type', ['-T', 'binary'], typedAsJson],
  ['text', typed('text/plain; charset=utf-8', 'héllo 世界 🙂'), typedAsJson],
  ['text that is not UTF-8', typed('text/plain', '@binary'), typedAsJson],
  ['JSON', typed('application/json', '{"a":[1,2.5],"b":"é"}'), typedAsJson],
  ['malformed JSON', typed('application/json', '{"a":'), typedAsJson],
  [
    'exact numbers',
    probe(
      'echo',
      typed('application/json', '[9007199254740993,NaN,-Infinity,1e-7,1e22,-0.0,{"__proto__":{}}]'),
    ),
    typedAsJson,
  ],
  ['a form', ['-d', 'data=hello+world%FF&n=1&n=2'], typedAsJson],
  [
    'multipart',
    [
      '-F',
      'data=@binary',
      '-F',
      'note=hi',
      '-F',
      'j=@a.json;type=application/json',
      '-F',
      't=@a.txt',
    ],
    typedAsJson,
  ],
  ['no body', ['-X', 'POST'], typedAsJson],
  [
    'a version and a longer path',
    typed('text/plain', 'x'),
    typedAsJson,
    '/predictions/MODEL/1.0/v1/chat?q=1',
  ],
  ['a query', typed('text/plain', 'x'), typedAsJson, '/models/MODEL/invoke?top=5&x=a&x=b'],
  ['an explanation', typed('text/plain', 'x'), typedAsJson, '/explanations/MODEL'],
  ['HTTP/1.0 without Host', ['--http1.0', '-H', 'Host:', ...probe('str')], same],
  ['a dict', probe('dict'), typedAsJson],
  ...[
    'bytes',
    'str',
    'status',
    'stream',
    'metrics',
    'oom',
    'pe',
    'nonlist',
    'mismatch',
    'unser',
  ].map((name) => [name, probe(name), same]),
  [
    'an exception',
    probe('raise'),
    (python) => ({ ...python, body: python.body.replace('failed', 'failed: no good') }),
  ],
  ['a type in capitals', typed('Application/JSON', '@a.json'), asDict],
  ['a +json type', typed('application/x+json', '@a.json'), asDict],
  ['a byte-order mark', typed('application/json', '@bom.json'), asDict],
  ['JSON sent as a form', ['-d', '{"a":1}'], refused(/Set the content type/)],
  ['deep nesting', typed('application/json', '@deep.json'), refused(/nested more than 512/)],
  ['a whole float', probe('echo', typed('application/json', '[1.0]')), withBody('[\n  1\n]')],
];

describe.each(CASES)('%s', (_, args, follow, path) => {
  test("gets Python's status, headers and body, but for the listed differences", async () => {
    const python = await call(server.inference, 'python', args, path);
    expect(await call(server.inference, 'node', args, path)).toEqual(follow(python));
  });

  test('gets the same from dev as from the frontend', async () => {
    const [real, ours] = [
      await call(server.inference, 'node', args, path),
      await call(dev.url, 'node', args, path),
    ];
    // dev adds the stack to a failure, and the frontend escapes some characters of its errors.
    const plain = ({ body, ...rest }) => ({
      ...rest,
      body: rest.status < 400 ? body : JSON.parse(body.replace(/\\n +at [^"]*/, '')),
    });
    expect(plain(ours)).toEqual(plain(real));
  });
});

test.each(['/predictions/absent', '/predictions/MODEL/9', '/nowhere'])(
  "dev's error for %s is the frontend's",
  async (path) => {
    expect(await call(dev.url, 'node', [], path)).toEqual(
      await call(server.inference, 'node', [], path),
    );
  },
);

test("a description is the handler's own on both workers, and dev's fields are the frontend's", async () => {
  const described = async (base, model) =>
    (await (await fetch(`${base}/models/${model}?customized=true`)).json())[0];
  const [python, node, ours] = [
    await described(server.management, 'python'),
    await described(server.management, 'node'),
    await described(dev.url, 'node'),
  ];
  expect([python, node, ours].map(({ customizedMetadata }) => customizedMetadata)).toEqual(
    Array(3).fill({ custom: 'metadata' }),
  );
  expect(node).toMatchObject({ ...ours, modelUrl: 'node.mar', workers: [expect.anything()] });
});

test("the metrics on the Prometheus page are Python's", async () => {
  const metricsOf = async (model) =>
    (await server.page())
      .split('\n')
      .filter((line) => line.includes(`ModelName="${model}"`))
      .map((line) => line.replace(`"${model}"`, '').replace(/^(PredictionTime.*) .*/, '$1'));
  await expect.poll(async () => (await metricsOf('python')).length).toBe(6);
  // The Python twin was called once with this case, and ours twice.
  await call(server.inference, 'python', probe('metrics'));
  await expect
    .poll(async () => [await metricsOf('node'), await metricsOf('python')])
    .toSatisfy(([node, python]) => node.join() === python.join());
});

test("a gRPC prediction is Python's", async () => {
  expect(await grpc.predict('node', { a: 1 })).toBe(await grpc.predict('python', { a: 1 }));
});
