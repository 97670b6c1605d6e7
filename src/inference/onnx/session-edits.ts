// Opens a changed copy of a model's graph. Loaded only for a model that needs one.

import { realpathSync } from 'node:fs';
import { dirname } from 'node:path';
import type { InferenceSession } from 'onnxruntime-node';
import { editedModel, type GraphEdit } from '../../formats/onnx-file/edited-model.js';
import { defaultsModel, withoutDefaults } from '../../formats/onnx-file/input-defaults.js';
import { lastPositionEdits } from '../../formats/onnx-file/last-position.js';
import { scoresInsteadOf } from '../../formats/onnx-file/zip-map.js';
import { messageOf } from '../../sdk/handler/errors.js';
import { onnxRuntime } from './runtime.js';

export type SessionOptions = InferenceSession.SessionOptions & { extra: { session: object } };

export interface Changes {
  mapsWeights: boolean;
  /** An output that is cut down to its last position, if the weights are mapped. */
  lastPositionOf?: string;
  /** ZipMap outputs, which give their scores instead. */
  scoresOf: readonly string[];
}

/** A session in which the inputs that had defaults must be fed, and those defaults. */
export interface SettableSession {
  session: InferenceSession;
  defaults: InferenceSession.ReturnType;
}

export async function createChanged(
  path: string,
  options: SessionOptions,
  changes: Changes,
  ...more: GraphEdit[]
): Promise<InferenceSession> {
  const edits = [...scoreEdits(changes), ...more];
  const unmapped = (): Promise<InferenceSession> =>
    edits.length > 0
      ? createFrom(editedModel(path, edits, false), path, options)
      : onnxRuntime().InferenceSession.create(path, options);
  if (!changes.mapsWeights) return unmapped();
  try {
    const file = realpathSync(path);
    return await createFrom(mappedModel(file, changes, ...more), file, options);
  } catch (error) {
    // If the file is at fault, this throws the runtime's own words for that.
    const whole = await unmapped();
    console.warn(`${path} was read whole, as its weights could not be mapped: ${messageOf(error)}`);
    return whole;
  }
}

/** The graph with all its changes, and its large weights left in `file`, which is no link. */
export function mappedModel(file: string, changes: Changes, ...more: GraphEdit[]): Buffer {
  const { lastPositionOf: last } = changes;
  const cut: GraphEdit = (source, graph, copyOf) =>
    last ? lastPositionEdits(source, graph, last, copyOf) : undefined;
  return editedModel(file, [...scoreEdits(changes), ...more, cut], true);
}

function scoreEdits({ scoresOf }: Changes): GraphEdit[] {
  return scoresOf.length > 0 ? [scoresInsteadOf(scoresOf)] : [];
}

export async function createSettable(
  path: string,
  options: SessionOptions,
  changes: Changes,
  inputs: readonly string[],
): Promise<SettableSession> {
  const session = await createChanged(path, options, changes, withoutDefaults(inputs));
  const hidden = inputs.find((name) => !session.inputNames.includes(name));
  if (hidden !== undefined) {
    await session.release();
    throw new Error(`No default of this model can be set, as that of "${hidden}" is sparse`);
  }
  const onCpu = { ...options, executionProviders: ['cpu'], intraOpNumThreads: 1 };
  const source = await createFrom(defaultsModel(path, inputs), path, onCpu);
  return { session, defaults: await source.run({}).finally(() => source.release()) };
}

/** @param path The file beside which its external data lies. */
function createFrom(
  model: Buffer,
  path: string,
  options: SessionOptions,
): Promise<InferenceSession> {
  const session = {
    ...options.extra.session,
    model_external_initializers_file_folder_path: dirname(path),
  };
  return onnxRuntime().InferenceSession.create(model, { ...options, extra: { session } });
}
