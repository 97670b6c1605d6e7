// One row for each batch, in CodeCarbon's columns and units: seconds, watts, kWh and GiB.

import { appendFileSync, closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { cpus, machine, release, totalmem, type } from 'node:os';
import { dirname } from 'node:path';
import { stringify } from 'csv-stringify/sync';
import { makeFolder } from '../../formats/files/make-folder.js';
import type { Usage } from './accounts.js';

const COLUMNS = [
  'timestamp',
  'project_name',
  'run_id',
  'duration',
  'emissions',
  'emissions_rate',
  'cpu_power',
  'gpu_power',
  'ram_power',
  'cpu_energy',
  'gpu_energy',
  'ram_energy',
  'energy_consumed',
  'os',
  'cpu_count',
  'cpu_model',
  'ram_total_size',
  'tracking_mode',
  // CodeCarbon has none of these.
  'energy_source',
  'cpu_time',
  'batch_size',
] as const;
const HEADER = `${COLUMNS.join(',')}\n`;
const JOULES_PER_KWH = 3.6e6;

/** What is not measured stays empty, where a zero would pass for a measurement. */
type Row = Partial<Record<(typeof COLUMNS)[number], string | number>>;

/** A file that any number of workers append to, and that may be rotated meanwhile. */
export class CsvLog {
  private readonly constants: Row;
  private isFailing = false;

  /** @throws if the file cannot be written, or has other columns */
  constructor(
    private readonly path: string,
    modelName: string,
  ) {
    const cores = cpus();
    this.constants = {
      project_name: modelName,
      run_id: crypto.randomUUID(),
      os: `${type()}-${release()}-${machine()}`,
      cpu_count: cores.length,
      cpu_model: cores[0]?.model,
      ram_total_size: totalmem() / 2 ** 30,
    };
    try {
      makeFolder(dirname(path));
      this.withFile((file) => {
        const start = Buffer.alloc(HEADER.length);
        readSync(file, start, 0, start.length, 0);
        if (start.toString() !== HEADER)
          throw new Error(
            'its first line is not the header that this worker writes. Name a new file.',
          );
      });
    } catch (cause) {
      throw new Error(`Cannot use node.energyCsv ${path}: ${(cause as Error).message}`, { cause });
    }
  }

  /** Never throws: a full disk must not stop the model. */
  add({ seconds, cpuSeconds, joules: { cpu, ram }, source }: Usage, requests: number): void {
    const row: Row = {
      ...this.constants,
      timestamp: new Date().toISOString().slice(0, 19),
      duration: seconds,
      cpu_power: cpu / seconds,
      cpu_energy: cpu / JOULES_PER_KWH,
      ...(ram !== undefined && { ram_power: ram / seconds, ram_energy: ram / JOULES_PER_KWH }),
      energy_consumed: (cpu + (ram ?? 0)) / JOULES_PER_KWH,
      tracking_mode: source === 'rapl' ? 'machine' : 'process',
      energy_source: source,
      cpu_time: cpuSeconds,
      batch_size: requests,
    };
    const line = stringify([row], {
      columns: COLUMNS,
      cast: { number: (value) => String(Number(value.toPrecision(9))) },
    });
    try {
      // One write in append mode, which Linux does not interleave with another process's.
      this.withFile((file) => appendFileSync(file, line));
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing)
        console.warn(`Rows of ${this.path} are being lost: ${(error as Error).message}`);
      this.isFailing = true;
    }
  }

  private withFile(work: (file: number) => void): void {
    const file = openSync(this.path, 'a+');
    try {
      // Written over the start, not appended, so workers that all find it empty leave one header.
      if (fstatSync(file).size === 0) writeFileSync(this.path, HEADER, { flag: 'r+' });
      work(file);
    } finally {
      closeSync(file);
    }
  }
}
