import { messageOf } from '../sdk/handler/errors.js';
import { readMetricsConfig } from '../sdk/metrics/definitions.js';
import { logThrown } from './replies/failure.js';
import { parseWorkerArguments, type WorkerArguments } from './arguments.js';
import { Connection } from './connection.js';
import { acceptFrontend } from './listen.js';
import { captureOutput, workerLog } from './log.js';

/** Runs the worker process. It always ends by exiting, whatever a handler has left running. */
export async function runWorker(args: string[]): Promise<never> {
  let options: WorkerArguments;
  try {
    options = parseWorkerArguments(args);
  } catch (error) {
    console.error(`error: ${messageOf(error)}\nSee torchserve-node worker --help`);
    process.exit(2);
  }

  // Also for a handler that imports ONNX Runtime by itself.
  process.env.ORT_DISABLE_TELEMETRY = '1';
  let connection: Connection | undefined;
  captureOutput(() => ({
    model: connection?.modelName,
    requestIds: connection?.service?.currentRequestIds,
  }));
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => process.exit(0));
  process.on('unhandledRejection', (reason) =>
    logThrown('A promise was rejected and not handled:', reason),
  );
  process.on('uncaughtException', (error) => {
    logThrown('An exception was thrown in a callback:', error);
    connection?.service?.onUncaught(error);
  });

  try {
    const definitions = options.metricsConfig
      ? readMetricsConfig(options.metricsConfig)
      : undefined;
    const socket = await acceptFrontend(options.address);
    const mode = options.async ? 'async' : undefined;
    process.exit(
      await new Promise<number>((end) => {
        connection = new Connection(socket, { mode, definitions, log: workerLog }, end);
      }),
    );
  } catch (error) {
    console.error(`The worker cannot start: ${messageOf(error)}`);
    process.exit(1);
  }
}
