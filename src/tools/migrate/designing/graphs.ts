// Writes the ONNX files of the models that a handler called, and holds them to the recorded runs.

import { copyFileSync, cpSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { makeFolder } from '../../../formats/files/make-folder.js';
import { readOnnxOutline } from '../../../formats/onnx-file/onnx-outline.js';
import { toFloat32, type Tensor } from '../../../formats/tensor/tensor.js';
import type { Tensors } from '../../../inference/onnx/model.js';
import { onnxRuntime } from '../../../inference/onnx/runtime.js';
import { servedValues, type TensorSpec } from '../../../inference/onnx/served-values.js';
import { messageOf } from '../../../sdk/handler/errors.js';
import { buildModel } from '../../export/export-model.js';
import { checkModelKind } from '../../export/model-kind.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import { VERIFICATION_FILE } from '../../models/verification.js';
import { isBinding, type Call, type Observation } from '../watching/observation.js';
import type { Watcher } from '../watching/watcher.js';

/** Of an output's largest value. Float32 sums in another order stay far below it. */
const TOLERANCE = 2e-3;

export interface Graph {
  file: string;
  inputs: readonly TensorSpec[];
  outputs: string[];
  /** Whether a text gives the same outputs without its padding. */
  ignoresPadding: boolean;
  /** The lines, as `file:line`, at which the model chose a way by a value. The graph has that one way. */
  frozen: string[];
}

export const fileOf = ({ model }: Call): string =>
  model === 0 ? 'model.onnx' : `model-${model + 1}.onnx`;

/** @throws if it cannot be exported, or then gives other outputs */
export async function writeGraph(
  watcher: Watcher,
  example: Call,
  outputs: string[],
  observations: readonly Observation[],
  dir: string,
): Promise<Graph> {
  const [file, path] = [fileOf(example), join(dir, fileOf(example))];
  const runs = observations
    .filter((seen) => seen.kind !== 'staged' && isBinding(seen))
    .flatMap((seen) =>
      seen.calls.flatMap((call) => (call.model === example.model ? { seen, call } : [])),
    );
  const varying = Object.fromEntries(
    (['inputs', 'outputs'] as const).flatMap((side) =>
      Object.entries(example[side]).map(([name, { dims }]) => [
        name,
        [...dims.keys()].filter((axis) =>
          runs.some(({ call }) => call[side][name]?.dims[axis] !== dims[axis]),
        ),
      ]),
    ),
  );
  const saved = await watcher.saveModel<Partial<Graph> & { source?: string }>(example, path, {
    outputs,
    varying,
  });
  for (const name of saved.source ? readOnnxOutline(saved.source).externalData : []) {
    makeFolder(dirname(join(dir, name)));
    copyFileSync(join(dirname(saved.source as string), name), join(dir, name));
  }

  const { InferenceSession, Tensor: OrtTensor } = onnxRuntime();
  const refusal = (why: string, cause?: unknown): Error =>
    new Error(`Its ${example.name} cannot be exported to ONNX: ${why}`, { cause });
  const session = await InferenceSession.create(path).catch((cause: unknown) => {
    throw refusal(`ONNX Runtime cannot open the graph: ${messageOf(cause)}`, cause);
  });
  try {
    const { inputs } = servedValues(session, undefined);
    const graph = {
      file,
      inputs,
      outputs,
      ignoresPadding: saved.ignoresPadding ?? false,
      frozen: saved.frozen ?? [],
    };
    // A detector's lesser findings change places with the last digit, so only its answers are compared.
    for (const { seen, call } of outputs.includes('boxes') ? [] : runs) {
      const feeds = Object.entries(feedsFor(graph, call)).map(
        ([name, { type, data, dims }]) => [name, new OrtTensor(type, data, dims)] as const,
      );
      const given = await session
        .run(Object.fromEntries(feeds), outputs)
        .catch((cause: unknown) => {
          // The proof reports that this one is refused.
          if (seen.kind === 'probe') return undefined;
          throw refusal(`the graph fails on ${seen.request.name}: ${messageOf(cause)}`, cause);
        });
      const odd = outputs.find(
        (name) => given && !isClose(call.outputs[name], given[name] as Tensor),
      );
      if (odd) {
        const why =
          graph.frozen.length > 0
            ? ` It decides by a value at ${graph.frozen.join(', ')}, and an export keeps one decision`
            : '';
        throw refusal(
          `for ${seen.request.name}, the graph gives another "${odd}" than PyTorch.${why}`,
        );
      }
    }
    return graph;
  } finally {
    await session.release();
  }
}

/** A call's inputs as the graph takes them. An export drops one that the model never reads. */
export function feedsFor({ inputs, ignoresPadding }: Graph, call: Call): Tensors {
  const mask = ignoresPadding ? call.inputs.attention_mask?.data : undefined;
  const unpadded = (tensor: Tensor): Tensor => {
    const data = (tensor.data as Float32Array).filter((_, at) => Number(mask?.[at]) > 0);
    return { ...tensor, dims: [1, data.length], data };
  };
  return Object.fromEntries(
    Object.entries(call.inputs)
      .filter(([name]) => inputs.some((input) => input.name === name))
      .map(([name, tensor]) => [name, mask ? unpadded(tensor) : tensor]),
  );
}

function isClose(recorded: Tensor | undefined, given: Tensor): boolean {
  if (!recorded) return true;
  const [ours, theirs] = [toFloat32(given), toFloat32(recorded)];
  const largest = theirs.reduce(
    (most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most),
    1e-3,
  );
  return (
    recorded.dims.join() === given.dims.join() &&
    theirs.every(
      (value, at) =>
        Object.is(value, ours[at]) || Math.abs(value - (ours[at] as number)) <= TOLERANCE * largest,
    )
  );
}

/** Through `export`, for its graph with a cache. Returns the model's own generation config. */
export async function writeGenerator(
  watcher: Watcher,
  example: Call,
  dir: string,
  command: readonly string[],
): Promise<Record<string, unknown>> {
  const location = scratchFolder(dirname(dir), '.migrating-');
  const { settings } = await watcher.saveModel<{ settings: Record<string, unknown> }>(
    example,
    location,
  );
  watcher.close();
  try {
    checkModelKind(example.name, location, undefined);
    const source = { kind: 'checkpoint', name: 'model', location } as const;
    const built = await buildModel(source, location, { out: dir, command, verify: false });
    const isExports = (path: string): boolean =>
      ['MAR-INF', 'model-config.yaml', VERIFICATION_FILE].some(
        (name) => path === join(built.dir, name),
      );
    cpSync(built.dir, dir, { recursive: true, filter: (path) => !isExports(path) });
    return settings;
  } catch (cause) {
    throw new Error(`Its ${example.name} cannot be exported to ONNX: ${messageOf(cause)}`, {
      cause,
    });
  } finally {
    rmSync(location, { recursive: true, force: true });
  }
}
