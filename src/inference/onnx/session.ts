import { realpathSync, statSync } from 'node:fs';
import { dirname, sep } from 'node:path';
import type { InferenceSession } from 'onnxruntime-node';
import { readSettings, type Provider } from '../../formats/model-dir/settings.js';
import type { Context } from '../../sdk/handler/context.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { cpuQuota } from './cpu-quota.js';
import { onnxRuntime } from './runtime.js';
import { planThreads } from './threads.js';

/** Where the frontend unpacks an archive. A model directory is a link one level further down. */
const UNPACKED_ARCHIVE = /\/models\/[\da-f]{32}$/;
/** A smaller file is read sooner than it is edited. */
const LEAST_MAPPED_FILE_BYTES = 2 ** 23;

export interface TunedSession {
  session: InferenceSession;
  provider: Provider;
  threads: number;
}

/**
 * Opens a session on the first provider that works: `node.providers`, else the GPU given, else the CPU.
 *
 * @param lastPositionOf An output that may be cut down to its last position.
 */
export async function openSession(
  path: string,
  context: Context,
  lastPositionOf?: string,
): Promise<TunedSession> {
  const settings = readSettings(context.modelYamlConfig);
  const { gpuId } = context.systemProperties;
  const { threads, waiting } = planThreads(
    settings,
    context.modelYamlConfig.minWorkers,
    cpuQuota(),
  );

  // Given a list, the runtime throws for a provider that is missing instead of moving on.
  const providers = settings.providers ?? (gpuId === null ? ['cpu'] : ['cuda', 'cpu']);
  let lastError: unknown;
  for (const [position, provider] of providers.entries()) {
    try {
      const options = {
        executionProviders: executionProviders(provider, gpuId ?? 0),
        intraOpNumThreads: threads,
        interOpNumThreads: 1,
        extra: { session: { intra_op: waiting } },
      };
      const maps = provider === 'cpu' && (settings.mapWeights ?? isWorthMapping(path, context));
      const session = await (maps
        ? createMapped(path, options, lastPositionOf)
        : onnxRuntime().InferenceSession.create(path, options));
      return { session, provider, threads };
    } catch (error) {
      lastError = error;
      const next = providers[position + 1];
      if (next)
        console.warn(
          `${provider} is not available, so ${next} serves this model instead: ${messageOf(error)}`,
        );
    }
  }
  const demand = providers.includes('cpu')
    ? ''
    : ` on ${providers.join(' or ')}, which node.providers demands`;
  throw new Error(`Cannot open ${path}${demand}: ${messageOf(lastError)}`, { cause: lastError });
}

/** A mapped file must not be written to, and any folder but the frontend's own may be. */
function isWorthMapping(path: string, { modelDir }: Context): boolean {
  return (
    UNPACKED_ARCHIVE.test(modelDir) &&
    realpathSync(path).startsWith(realpathSync(modelDir) + sep) &&
    statSync(path).size >= LEAST_MAPPED_FILE_BYTES
  );
}

async function createMapped(
  path: string,
  options: InferenceSession.SessionOptions & { extra: { session: object } },
  lastPositionOf: string | undefined,
): Promise<InferenceSession> {
  const { InferenceSession } = onnxRuntime();
  const { mappedGraph } = await import('../../formats/onnx-file/mapped-graph.js');
  try {
    const file = realpathSync(path);
    const session = {
      ...options.extra.session,
      model_external_initializers_file_folder_path: dirname(file),
    };
    return await InferenceSession.create(mappedGraph(file, lastPositionOf), {
      ...options,
      extra: { session },
    });
  } catch (error) {
    // If the file is at fault, this throws the runtime's own words for that.
    const whole = await InferenceSession.create(path, options);
    console.warn(`${path} was read whole, as its weights could not be mapped: ${messageOf(error)}`);
    return whole;
  }
}

function executionProviders(
  provider: Provider,
  deviceId: number,
): InferenceSession.ExecutionProviderConfig[] {
  // CUDA runs the nodes that TensorRT cannot.
  if (provider === 'tensorrt')
    return [
      { name: 'tensorrt', deviceId },
      { name: 'cuda', deviceId },
    ];
  return provider === 'cuda' || provider === 'dml' ? [{ name: provider, deviceId }] : [provider];
}
