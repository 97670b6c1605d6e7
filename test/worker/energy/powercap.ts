import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folderWith } from '../../support/files.js';

/** What `max_energy_range_uj` holds on many Intel processors. */
export const RANGE = 262_143_328_850;

/** A mock of /sys/class/powercap, from each zone's `[name, microjoules]`. */
export function powercap(zones) {
  const dir = folderWith({
    'intel-rapl/enabled': '1\n',
    ...Object.fromEntries(
      Object.entries(zones).flatMap(([zone, [name, microjoules]]) => [
        [`${zone}/name`, `${name}\n`],
        [`${zone}/energy_uj`, `${microjoules}\n`],
        [`${zone}/max_energy_range_uj`, `${RANGE}\n`],
      ]),
    ),
  });
  const counter = (zone) => join(dir, zone, 'energy_uj');
  return {
    dir,
    counter,
    set: (zone, microjoules) => writeFileSync(counter(zone), `${microjoules}\n`),
  };
}

/** A handler that, during its batch, writes each of the request's files and keeps a core busy. */
export const CONSUMER = `
import { writeFileSync } from 'node:fs';
export const handle = (data) => data?.map(({ body: { write = {}, cpuMs = 0, fail } }) => {
  for (const [path, text] of Object.entries(write)) writeFileSync(path, String(text));
  const start = process.cpuUsage();
  const spent = ({ user, system }) => (user + system) / 1000;
  while (spent(process.cpuUsage(start)) < cpuMs);
  if (fail) throw new Error(fail);
  return 'done';
});`;
