import type { Settings } from '../../formats/model-dir/settings.js';
import type { Subscriber } from '../../sdk/handler/observer.js';
import { Dimension } from '../../sdk/metrics/metric.js';
import { Accounts } from './accounts.js';
import { CsvLog } from './csv-log.js';
import { Rapl } from './rapl.js';

const toMillionths = (value: number): number => Math.round(value * 1e6) / 1e6;

/** Records each batch's CPU time and energy, and says in the log where the energy figure comes from. */
export function energyMeter(settings: Settings, modelName: string): Subscriber {
  const { energyCsv, energyWattsPerCore } = settings;
  const csv = energyCsv === undefined ? undefined : new CsvLog(energyCsv, modelName);
  const accounts = new Accounts(findRapl(energyWattsPerCore), energyWattsPerCore);
  return {
    batch({ size, metrics }) {
      const stop = accounts.start();
      return () => {
        const usage = stop();
        const { cpu, ram = 0 } = usage.joules;
        // Counters, since a gauge would show a scrape only the last of its many batches.
        metrics.addMetric('BatchCpuTime', toMillionths(usage.cpuSeconds * 1000), 'ms');
        metrics.addMetric('BatchEnergy', toMillionths(cpu + ram), 'Joules', null, [
          new Dimension('Source', usage.source),
        ]);
        csv?.add(usage, size);
      };
    },
  };
}

function findRapl(wattsPerCore: number): Rapl | undefined {
  try {
    const rapl = new Rapl(process.env.TORCHSERVE_NODE_POWERCAP || '/sys/class/powercap');
    console.info(
      "Energy is measured with RAPL. A batch's figure is the whole machine's while it ran, other workers included.",
    );
    return rapl;
  } catch (error) {
    console.warn(
      `Energy is an estimate, at ${wattsPerCore} W for each busy core (node.energyWattsPerCore), since RAPL cannot be read: ${(error as Error).message}`,
    );
    return undefined;
  }
}
