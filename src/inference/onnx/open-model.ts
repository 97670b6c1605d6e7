import { relative, resolve } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { findOnnxFile, isPyTorchFile, notOnnxMessage } from '../../formats/model-dir/model-file.js';
import { readSettings } from '../../formats/model-dir/settings.js';
import type { Context } from '../../sdk/handler/context.js';
import { OnnxModel } from './model.js';
import { unusableMessage, type Unusable } from './served-values.js';
import { openSession, type SessionRequest } from './session.js';
import { madeUpFeeds, warmUp } from './warm-up.js';

/**
 * Opens a model with the threads and the device that this worker should use, and warms it up.
 *
 * @param file Relative to the model directory. By default the manifest's `serializedFile`.
 * @param warmup False for a handler that warms the model up itself, on real input.
 * @param complete True for a handler that answers with every output. One that a ZipMap makes is then
 *   there as its scores, with `keys`, and any other value that is not a plain tensor fails the load.
 */
export function openModel(
  context: Context,
  file?: string,
  { warmup = true, complete = false } = {},
): Promise<OnnxModel> {
  return open(context, file, warmup, { complete });
}

/**
 * A generator's encoder or decoder. It is not warmed up.
 *
 * @param lastPositionOf An output that may come for the last position alone.
 */
export function openGeneratorPart(
  context: Context,
  file: string,
  lastPositionOf?: string,
): Promise<OnnxModel> {
  return open(context, file, false, { lastPositionOf, shapesVary: true });
}

async function open(
  context: Context,
  file: string | undefined,
  warmup: boolean,
  request: SessionRequest,
): Promise<OnnxModel> {
  const start = performance.now();
  const path = modelPath(context, file);
  const name = relative(context.modelDir, path);
  const session = await openSession(path, context, request);
  reportUnusable(context, name, session.values.unusable, request.complete);
  const model = new OnnxModel(session, (run) =>
    context.workObserver.during('run', { file: name }, run),
  );
  if (warmup) await warmUp(context, () => model.run(madeUpFeeds(model, context)));

  const { inputs, optionalInputs, outputs, provider, threads } = model;
  context.signatures.set(name, {
    file: name,
    provider,
    inputs,
    ...(optionalInputs.length > 0 && { optionalInputs }),
    outputs,
  });
  const took = Math.round(performance.now() - start);
  // The first line loads the logger, and the answer to the load need not wait for that.
  setImmediate(() =>
    console.info(`Opened ${name} on ${provider} with ${threads} thread(s) in ${took} ms`),
  );
  return model;
}

function reportUnusable(context: Context, file: string, values: Unusable[], refuses = false): void {
  const { acceptUnsupported: accepted = [] } = readSettings(context.modelYamlConfig);
  const found = values.filter(({ side, name }) => side === 'input' || !accepted.includes(name));
  if (found.length === 0) return;
  const message = `In ${file}, ${unusableMessage(found)}`;
  if (!refuses) return console.warn(`${message}, so the handler does not get it`);
  const names = found.map(({ name }) => name).join(', ');
  const escape = found.every(({ side }) => side === 'output')
    ? `, or serve it without that by setting "acceptUnsupported: [${names}]" under "node:" in its config`
    : '';
  throw new Error(`${message}. Export the model with plain tensors${escape}.`);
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
