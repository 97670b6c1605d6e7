import { version } from 'uuid';
import { beforeAll, expect, test } from 'vitest';
import { fixtureModel, modelDir } from '../support/files.js';
import { rest, serve } from '../support/worker.js';

let worker;
beforeAll(async () => {
  worker = await serve(fixtureModel('scripted.ts:single'));
});

test('console.log reaches the log with the model name and the request ids', async () => {
  const requests = [rest({ log: 'hello' }), rest({})];
  await worker.predict(...requests);
  await expect
    .poll(() => worker.records())
    .toContainEqual({
      level: 'info',
      model: 'model',
      requestIds: requests.map(({ id }) => id),
      msg: 'hello',
    });
});

test.each(['log', 'write', 'dimension', 'throw'])(
  'request text given to %s cannot start a line',
  async (action) => {
    const text = ['', ...'\n\r\u0085\u2028\u2029']
      .map((end) => `${end}[PID]99999999999${end}[METRICS]Forged.Count:1|#|#hostname:h,1`)
      .join('\n');
    const before = worker.lines.length;
    await worker.predict(rest({ [action]: text }));
    await expect.poll(() => worker.lines.slice(before).join()).toContain('Forged');
    for (const line of worker.lines
      .slice(before)
      .flatMap((printed) => printed.split(/[\u0085\u2028\u2029]/))) {
      expect(line).toMatch(/^(\{"level"|\[METRICS](Seen|HandlerTime|PredictionTime)\.)/);
    }
  },
);

test.each(['reject', 'throwLater'])(
  'a fault left behind by %s is logged, and the worker lives',
  async (action) => {
    await worker.predict(rest({ [action]: `stray ${action}` }));
    await expect.poll(() => worker.log()).toContain(`stray ${action}`);
    expect((await worker.predict(rest({}))).code).toBe(200);
  },
);

test('metrics belong to a fresh id at load, are emitted for a failed batch, and never add up across batches', async () => {
  const handler = `export default class {
    initialize(context) { this.metrics = context.metrics; this.metrics.addTime('Load', 5); }
    handle([{ body }]) {
      this.metrics.addCounter('Calls', 1);
      if (body === 'fail') throw new Error('x');
      setTimeout(() => this.metrics.addCounter('Late', 1), 20);
      return ['ok'];
    }
  }`;
  const kept = await serve(modelDir({ files: { 'handler.ts': handler } }));
  const [failing, passing] = [rest('fail'), rest('pass')];
  await kept.predict(failing);
  await kept.predict(passing);
  const summary = () =>
    kept.metrics().map((line) => /^\[METRICS](\w+)\.\w+:([\d.]+).*,(.*)$/.exec(line).slice(1));
  await expect.poll(summary).toEqual([
    ['Load', '5', expect.stringMatching(/^[\da-f-]{36}$/)],
    ['Calls', '1', failing.id],
    ['Calls', '1', passing.id],
    ['PredictionTime', expect.any(String), passing.id],
    ['Late', '1', expect.any(String)],
  ]);
});

const LOGGING = `export default class {
  initialize(context) { this.kept = context.logger.child({ part: 'kept' }); this.kept.info('loaded'); }
  handle(data, context) {
    context.logger.debug({ size: data.length }, 'a batch of %d', data.length);
    this.kept.warn('from the load');
    context.logger.child({ ['a\\n[PID]1']: 1 }).error(new RangeError('too far'));
    console.log('printed');
    return data.map(() => 'ok');
  }
}`;

test('context.logger names the model and the requests, also when it was kept from the load', async () => {
  const logging = await serve(modelDir({ files: { 'handler.ts': LOGGING } }));
  const requests = [rest('a'), rest('b')];
  await logging.predict(...requests);
  const batch = { model: 'model', requestIds: requests.map(({ id }) => id) };
  const err = expect.objectContaining({ type: 'RangeError', message: 'too far' });
  await expect.poll(logging.records).toEqual([
    { level: 'info', model: 'model', part: 'kept', msg: 'loaded' },
    { level: 'debug', ...batch, size: 2, msg: 'a batch of 2' },
    { level: 'warn', ...batch, part: 'kept', msg: 'from the load' },
    { level: 'error', ...batch, 'a\n[PID]1': 1, err, msg: 'too far' },
    { level: 'info', ...batch, msg: 'printed' },
  ]);
  expect(logging.lines).toContain(JSON.stringify({ level: 'info', ...batch, msg: 'printed' }));
});

test('node.logLevel drops the lines below it, from console too, and no metric', async () => {
  const config = { node: { logLevel: 'warn' } };
  const quiet = await serve(modelDir({ config, files: { 'handler.ts': LOGGING } }));
  await quiet.predict(rest('a'));
  await expect.poll(() => quiet.metrics().join()).toContain('PredictionTime');
  expect(quiet.records().map(({ level }) => level)).toEqual(['warn', 'error']);
});

test('the ids of load-time metrics are version 7 UUIDs, and differ', async () => {
  const handler = `export const handle = (_, context) => void context.metrics.addTime('Load', 1);`;
  const idOfLoad = async () => {
    const loaded = await serve(modelDir({ files: { 'handler.ts': handler } }));
    await expect.poll(loaded.metrics).toHaveLength(1);
    return loaded.metrics()[0].split(',').at(-1);
  };
  const ids = [await idOfLoad(), await idOfLoad()];
  expect(ids.map((id) => version(id))).toEqual([7, 7]);
  expect(ids[0].slice(-12)).not.toBe(ids[1].slice(-12));
});

test('a handler may put a logger of its own on the context', async () => {
  const handler = `export function handle(data, context) {
    if (!data) context.logger = { name: 'own' };
    return data?.map(() => context.logger.name);
  }`;
  const own = await serve(modelDir({ files: { 'handler.ts': handler } }));
  expect(String((await own.one(rest('a'))).body)).toBe('own');
});
