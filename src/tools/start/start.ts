import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { FRONTEND_SIZE_LIMIT } from '../../formats/model-dir/settings.js';
import { askBeforeKilling } from '../system/children.js';
import { KEY_FILE, usageWhenReady } from './announce.js';
import { ApiAddress } from './api-address.js';
import { drained } from './drain.js';
import { expectedModels, strayFolders } from './expected-models.js';
import { findFrontendHome } from './frontend-home.js';
import { findJava, jvmArguments, serverArguments, type FrontendFlags } from './java-command.js';
import { withOwnMetrics } from './own-metrics.js';
import { readFrontendConfig } from './properties.js';
import { findPythonInstall } from './python.js';
import { Readiness } from './readiness.js';
import { offerFaults } from './ready-socket.js';
import { writeShim, type ShimOptions } from './shim.js';
import { tuningOf } from './tuning.js';
import { withVersionsOpened } from './versioned-models.js';

export interface StartOptions extends FrontendFlags {
  frontend?: string;
  python?: string;
  tuning: boolean;
  gracePeriod: number;
}

const GRPC_PORT = 7070;

interface OwnFiles extends Pick<ShimOptions, 'workerCommand' | 'helperCommand'> {
  /** The folder that holds the tuned log4j2.xml, and our metrics.yaml. */
  frontendResources: string;
}

/** Runs the real frontend until it ends, or this process is told to. Its log goes to stderr. */
export async function runFrontend(
  options: StartOptions,
  { frontendResources, ...commands }: OwnFiles,
  onReady: (usage: string[]) => void,
): Promise<void> {
  const config = readFrontendConfig(options.tsConfig, options.configSnapshots);
  const flags = await withVersionsOpened(options, config);
  const serverArgs = serverArguments(flags, config);
  const maxResponseSize = Number(config.get('max_response_size') ?? FRONTEND_SIZE_LIMIT);
  if (!Number.isInteger(maxResponseSize) || maxResponseSize <= 0) {
    throw new Error(
      `max_response_size must be a number of bytes, not "${config.get('max_response_size')}"`,
    );
  }
  const inference = new ApiAddress('inference', config.get('inference_address'));
  const management = new ApiAddress('management', config.get('management_address'));
  await inference.checkFree();
  await management.checkFree();

  const java = findJava();
  const python = findPythonInstall(options.python);
  const stockHome = await findFrontendHome(options.frontend, python);
  const home = config.get('metrics_config')
    ? stockHome
    : withOwnMetrics(stockHome, frontendResources);
  const shim = writeShim({ ...commands, python, maxResponseSize });
  console.error(
    python
      ? `Python models run on ${python.executable}`
      : 'No Python worker is installed, so every model runs on Node',
  );

  const tuning = options.tuning ? tuningOf(frontendResources) : undefined;
  const args = [
    ...jvmArguments(home, options, config, tuning),
    '--python',
    shim.path,
    ...serverArgs,
  ];
  // This variable outranks the flag, so it too must name the file that the flag does.
  const env = {
    ...process.env,
    ...(process.env.TS_CONFIG_FILE && { TS_CONFIG_FILE: config.file }),
  };
  const frontend = spawn(java, args, { stdio: ['ignore', 2, 2], env });
  // It removes the archives that it has unpacked.
  askBeforeKilling(frontend);
  let stopping = false;
  // The frontend stops its workers before it exits. Each further signal skips a wait.
  const stop = (): void => void frontend.kill(frontend.killed ? 'SIGKILL' : 'SIGTERM');
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
    process.removeAllListeners(signal).on(signal, () => {
      const drains = signal === 'SIGTERM' && !stopping;
      stopping = true;
      if (!drains) return stop();
      console.error(`Stopping once the clients have left, or in ${options.gracePeriod} s`);
      const ports = [inference.port, Number(config.get('grpc_inference_port') ?? GRPC_PORT)];
      void drained(ports, options.gracePeriod).then(() => frontend.killed || stop());
    });
  }

  const usesTokens =
    !options.disableTokenAuth &&
    config.get('disable_token_authorization')?.toLowerCase() !== 'true';
  if (config.snapshot) console.error(snapshotNotice(config.snapshot, options, usesTokens));
  const requested = config.snapshot
    ? 0
    : (options.models?.filter((model) => model.toLowerCase() !== 'all').length ?? 0);
  const keyFile = usesTokens ? KEY_FILE : undefined;
  const readiness = new Readiness(
    management,
    keyFile,
    expectedModels(flags, config),
    strayFolders(flags, config),
  );
  offerFaults(management, async () => {
    const faults = await readiness.faults();
    return stopping ? ['The server is stopping'] : faults;
  });
  const hasEnvelope = Boolean(config.get('service_envelope'));
  usageWhenReady({ inference, management, shim, usesTokens, hasEnvelope, requested }).then(
    // This look notes the models that have registered, before a client can remove one.
    (usage) => readiness.faults().then(() => onReady(usage)),
    (error: unknown) =>
      console.error(`warning: cannot show how to call the models: ${String(error)}`),
  );

  const [code, signal] = (await once(frontend, 'exit')) as [number | null, string | null];
  if (usesTokens) rmSync(KEY_FILE, { force: true });
  if (!(stopping as boolean))
    throw new Error(`The frontend stopped with ${signal ?? `code ${code}`}. Its log is above.`);
}

/** A snapshot outranks the flags, and the frontend does not say so. */
function snapshotNotice(path: string, options: StartOptions, usesTokens: boolean): string {
  const effects = [
    ...(options.models ? ['; its models replace --models'] : []),
    ...(usesTokens || options.disableTokenAuth ? [] : ['; it turns token authorization off']),
  ];
  return `${effects.length > 0 ? 'warning: ' : ''}The frontend restores the snapshot ${path}${effects.join('')}. Use --ncs to start without it.`;
}
