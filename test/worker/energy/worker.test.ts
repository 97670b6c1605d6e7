import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseMetricLine } from '../../../src/sdk/metrics/line.js';
import { folderWith, modelDir } from '../../support/files.js';
import { rest, serve, startWorker } from '../../support/worker.js';
import { CONSUMER, powercap, RANGE } from './powercap.js';

const modelWith = (node) => modelDir({ config: { node }, files: { 'handler.ts': CONSUMER } });
const served = (node, dir = join(folderWith(), 'absent'), options = {}) =>
  serve(modelWith(node), { env: { TORCHSERVE_NODE_POWERCAP: dir }, ...options });
const newCsv = () => join(folderWith(), 'logs/energy.csv');
const linesOf = (path) => readFileSync(path, 'utf8').trimEnd().split('\n');

/** Metrics and rows follow the reply, so this lets the worker finish. */
async function stop(worker) {
  worker.process.socket.close();
  await worker.process.exited;
  return worker.metrics().map(parseMetricLine);
}

function rowsOf(path) {
  const [header, ...rows] = linesOf(path).map((line) => line.split(/,(?=(?:[^"]*"[^"]*")*[^"]*$)/));
  return rows.map((row) =>
    Object.fromEntries(
      row.map((cell, at) => [header[at], cell && !isNaN(cell) ? Number(cell) : cell]),
    ),
  );
}

test('records what RAPL counted during a batch, across a wrap, as a metric and a row', async () => {
  const { dir, counter } = powercap({
    'intel-rapl:0': ['package-0', RANGE - 6e6],
    'intel-rapl:0:0': ['dram', 1e6],
  });
  const energyCsv = newCsv();
  const worker = await served({ energy: true, energyCsv }, dir, { modelName: 'a,"b"' });
  const write = { [counter('intel-rapl:0')]: 30e6, [counter('intel-rapl:0:0')]: 4.6e6 };
  await worker.predict(rest({ write }), rest({}));
  const energy = (await stop(worker)).find(({ name }) => name === 'BatchEnergy');
  expect([energy.value, energy.unit, energy.metricType, String(energy.dimensions[0])]).toEqual([
    39.6,
    'Joules',
    'counter',
    'Source:rapl',
  ]);

  // CodeCarbon's own file starts with these.
  expect(linesOf(energyCsv)[0]).toMatch(
    /^timestamp,project_name,run_id,duration,emissions,emissions_rate,cpu_power,gpu_power,ram_power,cpu_energy,gpu_energy,ram_energy,energy_consumed,/,
  );
  const [row, ...others] = rowsOf(energyCsv);
  expect(others).toEqual([]);
  expect(row).toMatchObject({
    timestamp: expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d$/),
    project_name: '"a,""b"""',
    cpu_energy: 1e-5,
    ram_energy: 1e-6,
    energy_consumed: 1.1e-5,
    gpu_energy: '',
    emissions: '',
    tracking_mode: 'machine',
    energy_source: 'rapl',
    batch_size: 2,
  });
  expect(row.cpu_power * row.duration).toBeCloseTo(36, 4);
});

test.each([
  [{ energyWattsPerCore: 12.5 }, 12.5],
  [{}, 4],
])(
  'without RAPL, %j estimates from CPU time, and says so, for a failed batch too',
  async (node, watts) => {
    const energyCsv = newCsv();
    const worker = await served({ energy: true, energyCsv, ...node });
    await worker.predict(rest({ cpuMs: 60, fail: 'no' }));
    const [time, energy] = await stop(worker);
    expect([time.name, time.unit, String(energy.dimensions[0])]).toEqual([
      'BatchCpuTime',
      'Milliseconds',
      'Source:estimate',
    ]);
    expect(time.value).toBeGreaterThanOrEqual(60);
    expect(energy.value).toBeCloseTo((time.value / 1000) * watts, 5);
    expect(rowsOf(energyCsv)).toMatchObject([
      {
        energy_source: 'estimate',
        tracking_mode: 'process',
        ram_energy: '',
        cpu_time: expect.closeTo(time.value / 1000, 6),
      },
    ]);
    expect(worker.log()).toMatch(new RegExp(`an estimate, at ${watts} W .*absent`));
  },
);

test('workers that start together share one file, with one header and whole rows', async () => {
  const energyCsv = newCsv();
  await Promise.all(
    [1, 2, 3].map(async () => {
      const worker = await served({ energy: true, energyCsv });
      for (let batch = 0; batch < 100; batch++) await worker.predict(rest({}));
      await stop(worker);
    }),
  );
  const rows = rowsOf(energyCsv);
  expect(rows.map((row) => row.batch_size)).toEqual(Array(300).fill(1));
  expect(new Set(rows.map((row) => row.run_id)).size).toBe(3);
});

test('a file that cannot be written costs no request, and one that was rotated gets a header', async () => {
  const energyCsv = newCsv();
  const worker = await served({ energy: true, energyCsv });
  rmSync(energyCsv);
  mkdirSync(energyCsv);
  expect((await worker.one(rest({}))).status).toBe(200);
  await expect.poll(() => worker.log(), { timeout: 10_000 }).toMatch(/Rows of .* are being lost/);
  rmSync(energyCsv, { recursive: true });
  await worker.predict(rest({}), rest({}));
  await stop(worker);
  expect(rowsOf(energyCsv)).toMatchObject([{ batch_size: 2 }]);
});

test('with energy off, nothing is recorded', async () => {
  const worker = await served({ energy: false, energyCsv: newCsv() });
  await worker.predict(rest({}));
  expect((await stop(worker)).map(({ name }) => name)).toEqual(['PredictionTime']);
  expect(worker.log()).toContain('energyCsv has no effect');
});

test.each([
  [{ energyCsv: 'energy.csv' }, /node.energyCsv must be an absolute path/],
  [{ energyCsv: '/proc/absent/energy.csv' }, /Cannot make the folder \/proc\/absent/],
  [{ energyWattsPerCore: '5 W' }, /node.energyWattsPerCore must be a number above 0/],
  [{ energyWattsPerCore: 0 }, /node.energyWattsPerCore must be a number above 0/],
  [{ energyCsv: folderWith() }, /Cannot use node.energyCsv .*EISDIR/],
  [{ energyCsv: join(folderWith({ other: 'a,b\n' }), 'other') }, /first line is not the header/],
])('bad setting %# fails the load', async (node, message) => {
  const { loaded } = await startWorker(modelWith({ energy: true, ...node }));
  expect(loaded).toMatchObject({ code: 500, message: expect.stringMatching(message) });
});
