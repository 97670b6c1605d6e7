import { setTimeout as sleep } from 'node:timers/promises';
import { ApiAddress } from './api-address.js';
import { Readiness } from './readiness.js';
import { offeredFaults } from './ready-socket.js';

export interface ReadyOptions {
  management?: string;
  models?: string[];
  keyFile: string;
  timeout: number;
}

/** @throws Error that says what is not ready */
export async function checkReady(options: ReadyOptions): Promise<void> {
  const { models = [], keyFile, timeout } = options;
  const management = new ApiAddress('management', options.management, false);
  const ask = async (): Promise<string[]> => {
    const offered = await offeredFaults(management);
    if (offered && (offered.length > 0 || models.length === 0)) return offered;
    const expected = models.map((name) => ({ name }));
    return new Readiness(management, keyFile, expected).faults();
  };
  const late = sleep(timeout * 1000, [`No answer came within ${timeout} s`], { ref: false });
  const faults = await Promise.race([ask(), late]);
  if (faults.length > 0) throw new Error(faults.join('\n'));
}
