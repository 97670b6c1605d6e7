import type { InferenceSession } from 'onnxruntime-node';
import { readSettings, type Provider } from '../../formats/model-dir/settings.js';
import { readDeclaredValues } from '../../formats/onnx-file/declared-values.js';
import type { Context } from '../../sdk/handler/context.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { cpuQuota } from './cpu-quota.js';
import { LiveSession } from './live-session.js';
import {
  servedValues,
  unusableMessage,
  unusableTensors,
  type ServedValues,
} from './served-values.js';
import type { SessionOptions, SettableSession } from './session-edits.js';
import { planThreads, type ThreadPlan } from './threads.js';
import { openWithWeights } from './weights.js';
import { followWorkerCount, workerCount } from './worker-count.js';

export interface TunedSession {
  session: LiveSession;
  provider: Provider;
  values: ServedValues;
  /** Opens the model again, in a form whose optional inputs can be fed. */
  openSettable: () => Promise<SettableSession>;
}

export interface SessionRequest {
  /** An output that may be cut down to its last position. */
  lastPositionOf?: string;
  /** Whether no two runs have the same shapes, so that a memory plan for each would only pile up. */
  shapesVary?: boolean;
  /** Whether a ZipMap's output gives its scores. Otherwise it is unusable. */
  complete?: boolean;
}

/** Opens a session on the first provider that works: `node.providers`, else the GPU given, else the CPU. */
export async function openSession(
  path: string,
  context: Context,
  { lastPositionOf, complete, shapesVary }: SessionRequest,
): Promise<TunedSession> {
  const settings = readSettings(context.modelYamlConfig);
  const { minWorkers } = context.modelYamlConfig;
  const { gpuId } = context.systemProperties;
  const cores = cpuQuota();
  const seen = settings.threads || cores === 1 ? undefined : workerCount(minWorkers);
  const planFor = (workers?: number): ThreadPlan =>
    planThreads(settings, minWorkers, cores, workers);
  const plan = planFor(seen);

  const declared = readDeclaredValues(path);
  const scoresOf =
    declared?.outputs.flatMap(({ name, keys }) => (complete && keys ? name : [])) ?? [];

  // Given a list, the runtime throws for a provider that is missing instead of moving on.
  const providers = settings.providers ?? (gpuId === null ? ['cpu'] : ['cuda', 'cpu']);
  let lastError: unknown;
  for (const [position, provider] of providers.entries()) {
    try {
      const optionsFor = ({ threads, waiting }: ThreadPlan): SessionOptions => ({
        executionProviders: executionProviders(provider, gpuId ?? 0),
        intraOpNumThreads: threads,
        interOpNumThreads: 1,
        ...(shapesVary && { enableMemPattern: false }),
        extra: { session: { intra_op: waiting } },
      });
      const isOnCpu = provider === 'cpu';
      const edits = { lastPositionOf, scoresOf };
      const wish = { edits, optionsFor, isOnnxOnCpu: isOnCpu && declared !== undefined };
      const [opened, changes] = await openWithWeights(path, context, wish, plan);

      const session = new LiveSession(opened, plan, planFor);
      if (isOnCpu && seen) followWorkerCount(session);
      const values = servedValues(opened.session, declared);
      const optional = values.optionalInputs.map(({ name }) => name);
      const openSettable = async (): Promise<SettableSession> =>
        (await import('./session-edits.js')).createSettable(
          path,
          optionsFor(plan),
          changes,
          optional,
        );
      return { session, provider, values, openSettable };
    } catch (error) {
      const odd = /^Unsupported data type/.test(messageOf(error)) ? unusableTensors(declared) : [];
      if (odd.length > 0) {
        const fix = 'Cast such a value to or from float32 inside the graph';
        throw new Error(`Cannot open ${path}: ${unusableMessage(odd)}. ${fix}.`, { cause: error });
      }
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
