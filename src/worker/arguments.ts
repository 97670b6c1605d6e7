import { parseArgs } from 'node:util';

export type Address = { path: string } | { host: string; port: number };

export interface WorkerArguments {
  address: Address;
  metricsConfig: string | undefined;
  async: boolean;
}

/** Reads the Python worker's flags. Throws for wrong usage. */
export function parseWorkerArguments(args: string[]): WorkerArguments {
  const { values } = parseArgs({
    args,
    options: {
      'sock-type': { type: 'string' },
      'sock-name': { type: 'string' },
      host: { type: 'string' },
      port: { type: 'string' },
      'metrics-config': { type: 'string' },
      async: { type: 'boolean' },
    },
  });
  const common = { metricsConfig: values['metrics-config'], async: values.async ?? false };
  const { 'sock-type': type, 'sock-name': path, host = '127.0.0.1', port = '' } = values;

  if (type === 'unix') {
    if (!path) throw new Error('--sock-type unix needs --sock-name');
    return { address: { path }, ...common };
  }
  if (type === 'tcp') {
    if (!/^\d+$/.test(port) || Number(port) > 65535)
      throw new Error('--sock-type tcp needs a --port from 0 to 65535');
    return { address: { host, port: Number(port) }, ...common };
  }
  throw new Error('--sock-type must be unix or tcp');
}
