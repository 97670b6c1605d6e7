// Linux's RAPL energy counters. The powercap folder lists every zone side by side:
//
//   intel-rapl:0        package-0   a processor; AMD's have the same names
//   intel-rapl:0:0      core        inside the package's figure, as is uncore
//   intel-rapl:0:1      dram        outside it
//   intel-rapl:1        psys        the whole platform, packages included
//   intel-rapl-mmio:0   package-0   the same processor, through another interface

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

export interface Joules {
  cpu: number;
  /** Undefined where the memory has no counter. */
  ram: number | undefined;
}

const INTERFACES = ['intel-rapl', 'intel-rapl-mmio'];

class Counter {
  private readonly range: number;
  private last: number;

  constructor(private readonly zone: string) {
    this.range = this.read('max_energy_range_uj');
    this.last = this.read('energy_uj');
  }

  /** The microjoules since the last call, if the counter has wrapped at most once. */
  take(): number {
    const before = this.last;
    this.last = this.read('energy_uj');
    return this.last - before + (this.last < before ? this.range : 0);
  }

  private read(file: string): number {
    const path = join(this.zone, file);
    const text = readFileSync(path, 'utf8').trim();
    if (!/^\d+$/.test(text)) throw new Error(`${path} does not hold a number`);
    return Number(text);
  }
}

/** The processors and memory of the whole machine, each counted once. */
export class Rapl {
  private readonly packages: Counter[];
  private readonly memory: Counter[];

  /** @throws unless every one of those counters can be read, since a part would pass for the whole */
  constructor(folder: string) {
    const entries = readdirSync(folder);
    const zones = (kind: string, name: RegExp): Counter[] =>
      entries
        .filter((entry) => entry.startsWith(`${kind}:`))
        .map((entry) => join(folder, entry))
        .filter((zone) => name.test(readFileSync(join(zone, 'name'), 'utf8')))
        .map((zone) => new Counter(zone));
    for (const kind of INTERFACES) {
      this.packages = zones(kind, /^package-/);
      this.memory = zones(kind, /^dram/);
      if (this.packages.length > 0) return;
    }
    throw new Error(`${folder} has no counter for a processor package`);
  }

  /** What was used since the last call. */
  take(): Joules {
    const joules = (counters: Counter[]): number =>
      counters.reduce((sum, counter) => sum + counter.take(), 0) / 1e6;
    return {
      cpu: joules(this.packages),
      ram: this.memory.length > 0 ? joules(this.memory) : undefined,
    };
  }
}
