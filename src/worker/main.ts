import { messageOf } from '../sdk/handler/errors.js';
import { requestFields } from '../sdk/handler/request-fields.js';
import { readMetricsConfig } from '../sdk/metrics/definitions.js';
import { logThrown } from './replies/failure.js';
import { parseWorkerArguments, type WorkerArguments } from './arguments.js';
import { Connection } from './connection.js';
import { acceptFrontend } from './listen.js';
import { captureOutput, workerLog } from './log.js';
import type { Tracing } from './tracing/start-tracing.js';
import { wantsTracing } from './tracing/wanted.js';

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
  captureOutput(() => {
    const batch = connection?.service?.currentBatch;
    return { model: connection?.modelName, ...requestFields(batch?.requestIds, batch?.processors) };
  });
  let tracing: Tracing | undefined;
  const exit = async (code: number): Promise<never> => {
    if (tracing) await tracing.flush();
    process.exit(code);
  };
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, () => void exit(0));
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
    if (wantsTracing(process.env)) {
      const { startTracing } = await import('./tracing/start-tracing.js');
      tracing = startTracing(() => connection?.service?.currentBatch?.requestIds ?? []);
    }
    const subscribers = tracing && [tracing.subscriber];
    const socket = await acceptFrontend(options.address);
    const mode = options.async ? 'async' : undefined;
    return await exit(
      await new Promise<number>((end) => {
        connection = new Connection(
          socket,
          { mode, definitions, subscribers, log: workerLog },
          end,
        );
      }),
    );
  } catch (error) {
    console.error(`The worker cannot start: ${messageOf(error)}`);
    process.exit(1);
  }
}
