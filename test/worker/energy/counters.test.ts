import { rmSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Accounts } from '../../../src/worker/energy/accounts.js';
import { Rapl } from '../../../src/worker/energy/rapl.js';
import { powercap, RANGE } from './powercap.js';

const ZONE = 'intel-rapl:0';

function onePackage(microjoules = 0) {
  const folder = powercap({ [ZONE]: ['package-0', microjoules] });
  return { ...folder, accounts: new Accounts(new Rapl(folder.dir), 10) };
}

test('counts each package and its memory once, and nothing that overlaps them', () => {
  const names = {
    'intel-rapl:0': 'package-0-die-0',
    'intel-rapl:1': 'package-0-die-1',
    'intel-rapl:0:2': 'dram',
    'intel-rapl:1:0': 'dram',
    'intel-rapl:0:0': 'core',
    'intel-rapl:0:1': 'uncore',
    'intel-rapl:2': 'psys',
    'intel-rapl-mmio:0': 'package-0',
    'intel-rapl-mmio:0:0': 'dram',
  };
  const { dir, set } = powercap(
    Object.fromEntries(Object.entries(names).map(([zone, name]) => [zone, [name, 500]])),
  );
  const rapl = new Rapl(dir);
  Object.keys(names).forEach((zone, index) => set(zone, 500 + 2 ** index * 1e6));
  expect([rapl.take(), rapl.take()]).toEqual([
    { cpu: 1 + 2, ram: 4 + 8 },
    { cpu: 0, ram: 0 },
  ]);
});

test('uses the memory-mapped counters where there are no others', () => {
  const { dir, set } = powercap({ 'intel-rapl-mmio:0': ['package-0', 0] });
  const rapl = new Rapl(dir);
  set('intel-rapl-mmio:0', 1_500_000);
  expect(rapl.take()).toEqual({ cpu: 1.5, ram: undefined });
});

test('refuses a folder with no package, or with one that cannot be read', () => {
  expect(() => new Rapl(powercap({ [ZONE]: ['psys', 0] }).dir)).toThrow(
    /no counter for a processor/,
  );
  const { dir, counter } = powercap({ [ZONE]: ['package-0', 0], 'intel-rapl:1': ['package-1', 0] });
  rmSync(counter('intel-rapl:1'));
  expect(() => new Rapl(dir)).toThrow(/intel-rapl:1\/energy_uj/);
});

test('one counter wraps around while another does not', () => {
  const { dir, set } = powercap({
    [ZONE]: ['package-0', RANGE - 2e6],
    'intel-rapl:1': ['package-1', 0],
  });
  const rapl = new Rapl(dir);
  set(ZONE, 3e6);
  set('intel-rapl:1', 10e6);
  expect(rapl.take().cpu).toBe(15);
});

test('a batch that outlasts two turns of the counter loses neither', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { accounts, set } = onePackage();
  const stop = accounts.start();
  // An hour at 200 W.
  for (let minute = 1; minute <= 60; minute++) {
    set(ZONE, (minute * 12_000e6) % RANGE);
    vi.advanceTimersByTime(60_000);
  }
  expect(stop().joules.cpu).toBe(720_000);
});

test('batches that overlap share what is used meanwhile, and no one pays for idling', () => {
  const { accounts, set } = onePackage();
  set(ZONE, 100e6);
  const before = process.cpuUsage();
  const first = accounts.start();
  set(ZONE, 101e6);
  const second = accounts.start();
  set(ZONE, 111e6);
  while (process.cpuUsage(before).user < 30_000);
  const usages = [first()];
  set(ZONE, 114e6);
  usages.push(second());
  const { user, system } = process.cpuUsage(before);
  expect(usages.map(({ joules }) => joules.cpu)).toEqual([1 + 5, 5 + 3]);
  expect(usages[0].cpuSeconds + usages[1].cpuSeconds).toBeLessThanOrEqual((user + system) / 1e6);
});

test('a batch is an estimate if a counter fails at its start or its end, and the next is measured again', () => {
  const { accounts, set } = onePackage();
  const first = accounts.start();
  set(ZONE, '');
  const usages = [first()];
  const second = accounts.start();
  set(ZONE, 50e6);
  usages.push(second());
  const third = accounts.start();
  set(ZONE, 52e6);
  for (const { source, joules, cpuSeconds } of usages)
    expect([source, joules.cpu]).toEqual(['estimate', cpuSeconds * 10]);
  expect(third()).toMatchObject({ source: 'rapl', joules: { cpu: 2 } });
});
