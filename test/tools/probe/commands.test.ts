import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { cli } from '../../support/command.js';
import { fixture, fixtureModel, folderWith, modelDir, ROOT } from '../../support/files.js';

const example = (name) => join(ROOT, 'examples', name);

describe('predict', () => {
  test('it sends the files as one batch, prints the replies, and fails if one did', async () => {
    const cwd = folderWith({ 'a.json': '{"batchSize": true}', 'b.json': '{}', 'bad.json': '[]' });
    const { code, stdout, stderr } = await cli(
      ['predict', fixtureModel('scripted.ts:single'), 'a.json', 'b.json', 'bad.json'],
      { cwd },
    );
    expect([code, ...stdout.split('\n').slice(0, 4)]).toEqual([
      1,
      '2',
      'ok',
      '{',
      '  "code": 400,',
    ]);
    expect(stderr).toMatch(
      /the batch took [\d.]+ ms\n.*PredictionTime: .*a.json: 200\nb.json: 200\nbad.json: 400/s,
    );
  });

  test('it follows a stream under continuous batching, and traces the frames', async () => {
    const { code, stdout, stderr } = await cli([
      'predict',
      example('streaming'),
      example('streaming/sample.txt'),
      '--trace',
    ]);
    expect([code, stdout]).toEqual([0, 'one\nword\nat\na\ntime\n']);
    expect(stderr).toMatch(/^> \{"type":"load".*^< .*"ts_stream_next":"true".*4 bytes: 'one/ms);
  });

  test('a stream that ends in an error is a failure', async () => {
    const cwd = folderWith({ 'a.json': '{"chunks": ["a"], "fail": "midway"}' });
    expect(
      (await cli(['predict', fixtureModel('scripted.ts:stream'), 'a.json'], { cwd })).code,
    ).toBe(1);
  });
});

describe('check', () => {
  test('it shows the signature', async () => {
    expect(await cli(['check', example('digits')])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(
        /A batch of 2 is answered\nmodel.onnx\n {2}takes image: float32\[batch, 1, 8, 8]/,
      ),
    });
  });

  test("it prints a whole metrics.yaml, with the handler's metrics added to the usual ones", async () => {
    const { stdout } = await cli(['check', example('class')]);
    const expected = load(readFileSync(join(ROOT, 'deploy/metrics.yaml'), 'utf8'));
    const own = { name: 'ValuesScaled', unit: 'Count', dimensions: ['ModelName', 'Level'] };
    expected.model_metrics.counter.push(own);
    expect(load(stdout.slice(stdout.indexOf('# metrics.yaml')))).toEqual(expected);
  });

  test('it asks for the GPU that the config names, and shows the provider that serves', async () => {
    const config = { deviceType: 'gpu', deviceIds: [99] };
    const dir = modelDir({ from: 'affine', handler: 'base_handler', config });
    const { stdout, stderr } = await cli(['check', dir]);
    expect(stderr).toContain('cuda is not available');
    expect(stdout).toContain('\n  runs on cpu');
  });

  test('it warns of a handler that takes only batches of 1', async () => {
    const result = await cli([
      'check',
      folderWith({ 'handler.ts': `export const handle = () => ['one']` }),
    ]);
    expect(result).toMatchObject({
      code: 0,
      stderr: expect.stringContaining('the batch size must stay 1'),
    });
  });

  const echo = 'export const handle = (data) => data';
  test.each([
    ['a missing import', { 'handler.ts': `import 'nowhere'` }, /Missing import in handler.ts:1/],
    [
      'a file that packing leaves out',
      {
        '.secret': '',
        'handler.ts': `import { readFileSync } from 'fs'; readFileSync(__dirname + '/.secret'); ${echo}`,
      },
      /ENOENT.*\.secret/,
    ],
    [
      'a truncated model',
      { 'model.onnx': readFileSync(fixture('models/encoder/model.onnx')).subarray(0, 900) },
      /cut short/,
    ],
    [
      'a bad config',
      { 'handler.ts': echo, 'model-config.yaml': 'node: {thread: 1}' },
      /node.thread is not a setting/,
    ],
    [
      'a value that the frontend would ignore',
      { 'handler.ts': echo, 'model-config.yaml': 'batchSize: eight' },
      /would ignore the config's batchSize/,
    ],
    [
      'a load that never ends',
      { 'handler.ts': `for (;;);`, 'model-config.yaml': 'startupTimeout: 1' },
      /startupTimeout of 1 s/,
    ],
    [
      'a batch that never ends',
      {
        'handler.ts': `export const handle = (data) => data && new Promise(() => {})`,
        'model-config.yaml': 'responseTimeout: 1',
      },
      /responseTimeout of 1 s/,
    ],
    [
      'a wrong batch length',
      { 'handler.ts': `export const handle = () => ['one']`, 'model-config.yaml': 'batchSize: 4' },
      /a batch of 2 fails.*mismatched/s,
    ],
    [
      'a sample that fails',
      {
        'handler.ts': `export const handle = (data) => data?.map(({ body }) => body.a.b)`,
        'sample.json': '{}',
      },
      /handler\.ts:1/,
    ],
  ])('it finds %s', async (_, files, message) => {
    expect(await cli(['check', folderWith(files)])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(message),
    });
  });
});

describe('init', () => {
  test('its project passes check before anything is installed', async () => {
    const cwd = folderWith();
    await cli(['init', 'new'], { cwd });
    expect(await cli(['check', 'new'], { cwd })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('is answered'),
    });
  });

  test('it overwrites nothing', async () => {
    const cwd = folderWith({ 'handler.ts': 'mine' });
    expect(await cli(['init', '.'], { cwd })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already has handler.ts'),
    });
    expect(readdirSync(cwd)).toEqual(['handler.ts']);
  });
});

test.each(['init', 'dev', 'predict', 'check', 'export', 'pack', 'start', 'worker'])(
  '%s --help has an example',
  async (command) => {
    expect(await cli([command, '--help'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(new RegExp(`Examples?:\\n  torchserve-node ${command} `)),
    });
  },
);

test('check shows a warning that node.logLevel would drop', async () => {
  const handler = `export const handle = (data) => data?.map(() => 'ok') ?? console.warn('look here')`;
  const config = { node: { logLevel: 'error' } };
  const { stderr } = await cli(['check', modelDir({ config, files: { 'handler.ts': handler } })]);
  expect(stderr).toContain('warn: look here');
});
