import { relative, resolve } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { findOnnxFile, isPyTorchFile, notOnnxMessage } from '../../formats/model-dir/model-file.js';
import type { Context } from '../../sdk/handler/context.js';
import { OnnxModel } from './model.js';
import { openSession } from './session.js';
import { madeUpFeeds, warmUp } from './warm-up.js';

/**
 * Opens a model with the threads and the device that this worker should use, and warms it up.
 *
 * @param file Relative to the model directory. By default the manifest's `serializedFile`.
 * @param warmup False for a handler that warms the model up itself, on real input.
 */
export function openModel(
  context: Context,
  file?: string,
  { warmup = true } = {},
): Promise<OnnxModel> {
  return open(context, file, warmup);
}

/** A causal model, whose `logits` may come for the last position alone. It is not warmed up. */
export function openDecoder(context: Context, file: string): Promise<OnnxModel> {
  return open(context, file, false, 'logits');
}

async function open(
  context: Context,
  file: string | undefined,
  warmup: boolean,
  lastPositionOf?: string,
): Promise<OnnxModel> {
  const start = performance.now();
  const path = modelPath(context, file);
  const name = relative(context.modelDir, path);
  const session = await openSession(path, context, lastPositionOf);
  const model = new OnnxModel(session, (run) =>
    context.observer.during('run', { file: name }, run),
  );
  if (warmup) await warmUp(context, () => model.run(madeUpFeeds(model)));

  const { inputs, outputs, provider, threads } = model;
  context.signatures.set(name, { file: name, provider, inputs, outputs });
  console.info(
    `Opened ${name} on ${provider} with ${threads} thread(s) in ${Math.round(performance.now() - start)} ms`,
  );
  return model;
}

export function modelPath({ modelDir, manifest }: Context, file?: string): string {
  const name = file ?? manifest?.model.serializedFile ?? findOnnxFile(modelDir);
  if (!name)
    throw new Error(`The manifest names no serializedFile, and ${modelDir} has no .onnx file`);
  if (isPyTorchFile(name)) throw new Error(notOnnxMessage(name));
  const path = resolve(modelDir, name);
  if (!isFile(path)) throw new Error(`The model file ${path} does not exist`);
  return path;
}
