import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { isIPv6, type AddressInfo } from 'node:net';
import { sampleFlags, servesOpenAi, usageLines } from '../models/curl-line.js';
import { checkName } from '../models/plan.js';
import { prepareModel } from '../models/prepare.js';
import { Metrics } from './prometheus.js';
import { answer } from './routes.js';
import { ServedModel } from './served-model.js';
import { watchModel } from './watch.js';

export interface DevOptions {
  host: string;
  port: number;
  handler?: string;
  envelope?: string;
  maxRequestSize: number;
  watch?: boolean;
  inspect?: number;
}

/**
 * Serves `[NAME=]MODEL` arguments until the process exits. Resolves, once all are loaded and the
 * port is open, with commands that call them.
 */
export async function startDevServer(
  specs: string[],
  workerCommand: string[],
  options: DevOptions,
): Promise<string[]> {
  // Whoever read its output may go away, as `head` does.
  for (const output of [process.stdout, process.stderr]) output.on('error', () => undefined);
  const metrics = new Metrics();
  const models = new Map<string, ServedModel>();
  const reloads: [url: string, reload: (signal: AbortSignal) => Promise<void>][] = [];
  for (const [index, spec] of specs.entries()) {
    const [, givenName, url = spec] =
      (existsSync(spec) ? null : /^([^=/]+)=(.+)$/.exec(spec)) ?? [];
    const model = await prepareModel(url, options.handler);
    const name = givenName ?? model.name;
    checkName(name, 'model');
    if (models.has(name))
      throw new Error(`Two models are named ${name}. Rename one, as in other=${url}`);
    const serving = {
      command: workerCommand,
      envelope: options.envelope ?? '',
      inspectPort: options.inspect && options.inspect + index,
      isWatched: options.watch === true,
      onMetricLine: (line: string) => metrics.addWorkerLine(line),
    };
    models.set(name, new ServedModel(name, url, model, serving));
    reloads.push([
      url,
      (signal) =>
        reload(
          models,
          name,
          signal,
          async () => new ServedModel(name, url, await prepareModel(url, options.handler), serving),
        ),
    ]);
  }
  await Promise.all([...models.values()].map((model) => model.start()));
  for (const model of models.values()) model.openInspector();
  for (const [url, onChange] of options.watch ? reloads : [])
    await watchModel(url, options.handler, onChange);

  const site = { models, metrics, maxRequestSize: options.maxRequestSize };
  const server = createServer((request, response) => void answer(site, request, response));
  await once(server.listen(options.port, options.host), 'listening').catch((error: unknown) => {
    const inUse = (error as NodeJS.ErrnoException).code === 'EADDRINUSE';
    throw inUse ? new Error(`Port ${options.port} is in use. Choose another with --port.`) : error;
  });

  const { address, port } = server.address() as AddressInfo;
  const baseUrl = `http://${isIPv6(address) ? `[${address}]` : address}:${port}`;
  console.error(`Serving ${[...models.keys()].join(', ')} at ${baseUrl}`);
  // A sample is a bare input, which an envelope would refuse.
  const served = [...models.values()].map(({ name, model, version }) => ({
    name,
    sample: options.envelope ? undefined : sampleFlags(model.dir),
    openAiVersion: !options.envelope && servesOpenAi(model.dir) ? version : undefined,
  }));
  return usageLines(baseUrl, served);
}

/** The new version takes over only once it has loaded, and the old one finishes what it has. */
async function reload(
  models: Map<string, ServedModel>,
  name: string,
  signal: AbortSignal,
  make: () => Promise<ServedModel>,
): Promise<void> {
  const start = performance.now();
  models.get(name)?.markEdited();
  try {
    const next = await make();
    await next.start(signal);
    void models
      .get(name)
      ?.retire(next)
      .then(() => next.openInspector());
    models.set(name, next);
    console.error(`[${name}] Reloaded in ${Math.round(performance.now() - start)} ms`);
  } catch (error) {
    if (signal.aborted) return;
    console.error(
      `error: ${(error as Error).message}\n[${name}] The last good version is still serving`,
    );
  }
}
