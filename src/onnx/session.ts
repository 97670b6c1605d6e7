import type { InferenceSession } from 'onnxruntime-node';
import { readSettings, type Provider } from '../archive/settings.js';
import type { Context } from '../handler/context.js';
import { messageOf } from '../handler/errors.js';
import { cpuQuota } from './cpu-quota.js';
import { onnxRuntime } from './runtime.js';

export interface TunedSession {
  session: InferenceSession;
  provider: Provider;
  threads: number;
}

/** Opens a session on the first provider that works: `node.providers`, else the GPU given, else the CPU. */
export async function openSession(path: string, context: Context): Promise<TunedSession> {
  const settings = readSettings(context.modelYamlConfig);
  const { gpuId } = context.systemProperties;
  const workers = context.modelYamlConfig.minWorkers || 1;
  const threads = settings.threads ?? Math.max(1, Math.floor(cpuQuota() / workers));

  // Given a list, the runtime throws for a provider that is missing instead of moving on.
  const providers = settings.providers ?? (gpuId === null ? ['cpu'] : ['cuda', 'cpu']);
  let lastError: unknown;
  for (const [position, provider] of providers.entries()) {
    try {
      const session = await onnxRuntime().InferenceSession.create(path, {
        executionProviders: executionProviders(provider, gpuId ?? 0),
        intraOpNumThreads: threads,
        interOpNumThreads: 1,
        // Spinning threads take the cores that the frontend and the other workers need.
        extra: { session: { intra_op: { allow_spinning: '0' } } },
      });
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
