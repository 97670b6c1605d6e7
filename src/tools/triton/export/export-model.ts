// `triton export`: a MODEL becomes the next version of a model in a repository.

import { existsSync } from 'node:fs';
import { basename, join, posix, resolve } from 'node:path';
import { findHandlerFile } from '../../../formats/model-dir/handler-name.js';
import { ENCODER_FILE, isOnnxFile } from '../../../formats/model-dir/model-file.js';
import { readGeneratorFacts } from '../../../formats/onnx-file/generator-facts.js';
import { locateModel } from '../../models/locate.js';
import { planModel, usableName } from '../../models/plan.js';
import type { TritonConfig, VersionPolicy } from '../pbtxt/config-schema.js';
import { exportConfig } from './export-config.js';
import { chooseLabels } from '../label-files.js';
import { addOnnxFiles } from '../onnx-files.js';
import { publish } from '../publish.js';
import { ONNX_FILE, servedVersions, versionsOf } from '../repository.js';
import type { Instances } from '../serving.js';
import { batches } from '../shapes.js';
import { firstDimNames, readSignature, SIDES, type Signature } from '../signature.js';
import { trtexecFlags, type Precision, type Range } from './tensorrt-profile.js';
import { buildPlan, findTrtexec } from './trtexec.js';

export interface TritonExportOptions {
  out: string;
  name?: string;
  modelVersion?: number;
  maxBatchSize?: number;
  maxQueueDelayUs?: number;
  instanceCount?: number;
  instanceKind?: Instances['kind'];
  gpus?: number[];
  versionPolicy?: VersionPolicy;
  labels?: string[];
  tensorrt?: Precision[];
  tensorrtDim?: Map<string, Range>;
  /** Its path, or false to do without. */
  trtexec?: string | false;
  force?: boolean;
}

const ONNX_BACKEND = { platform: 'onnxruntime_onnx', backend: 'onnxruntime' };

/** Returns a line for each model written. */
export async function exportModel(model: string, options: TritonExportOptions): Promise<string> {
  const { name, onnxPath, dir, ownVersion } = await findOnnx(model, options.name);
  const signature = await readSignature(onnxPath);
  checkSignature(signature);
  const labels = chooseLabels(signature.output, options.labels ?? [], dir);
  const precisions = options.tensorrt ?? [];
  const trtexec =
    precisions.length > 0 && options.trtexec !== false ? findTrtexec(options.trtexec) : undefined;

  const instances = {
    count: options.instanceCount,
    kind: options.instanceKind,
    gpus: options.gpus,
  };
  let batchSize: number | undefined;
  const targets = [undefined, ...precisions].map((precision) => {
    const own = precision ? `${name}_trt_${precision}` : name;
    const modelDir = join(options.out, own);
    const base = {
      name: own,
      max_batch_size: batchSize,
      ...(precision ? tensorrtBase(precision, !!trtexec) : ONNX_BACKEND),
    };
    const wishes = {
      ...options,
      labels,
      instances: precision ? { ...instances, kind: undefined } : instances,
    };
    const { config, files } = exportConfig(modelDir, base, signature, wishes);
    // A new variant batches as its model does.
    batchSize ??= config.max_batch_size ?? 0;
    const flags =
      precision &&
      trtexec &&
      trtexecFlags(
        signature,
        precision,
        config.max_batch_size ?? 0,
        options.tensorrtDim ?? new Map<string, Range>(),
      );
    return { name: own, modelDir, config, files, flags, versions: versionsOf(modelDir) };
  });

  // One number for them all, so that a plan can be told from the model that it was built from.
  const newer = targets.flatMap(({ versions }) => versions.map((taken) => taken + 1));
  const version = options.modelVersion ?? Math.max(ownVersion, ...newer);
  const checkVersionIsFree = (): void => {
    const taken = targets.map(({ modelDir }) => join(modelDir, String(version))).find(existsSync);
    if (taken)
      throw new Error(
        `${taken} exists, and a version is never overwritten. Choose another --model-version.`,
      );
  };
  checkVersionIsFree();
  for (const { config, files, flags } of targets) {
    const file = posix.join(
      String(version),
      config.default_model_filename || (flags ? 'model.plan' : ONNX_FILE),
    );
    if (!file.startsWith(`${version}/`))
      throw new Error(
        `The default_model_filename of ${config.name} leads out of its version's folder`,
      );
    if (trtexec && flags) files.add(file, { path: await buildPlan(trtexec, onnxPath, flags) });
    else addOnnxFiles(files, onnxPath, file);
  }
  // A build takes long enough for another export to have come by.
  checkVersionIsFree();
  publish(options.out, targets);

  if (precisions.length > 0 && !trtexec && options.trtexec !== false)
    console.error("There is no trtexec here, so the ONNX backend's TensorRT accelerator is used");
  const firstDims = firstDimNames(signature).filter(Boolean);
  if (firstDims.length > 1 && targets.some(({ config }) => batches(config)))
    console.error(
      `warning: the first dimensions have different names (${firstDims.join(', ')}). Unless each is the batch, use --max-batch-size 0.`,
    );
  return targets
    .map(({ modelDir, config, versions }) => {
      if (
        !servedVersions(
          config,
          [...versions, version].sort((a, b) => a - b),
        ).includes(version)
      )
        console.error(
          `warning: the version policy of ${modelDir} does not serve version ${version}`,
        );
      const batching = batches(config)
        ? `batches of up to ${config.max_batch_size}`
        : 'no batching';
      return `Wrote ${modelDir}, version ${version}, with ${batching}`;
    })
    .join('\n');
}

async function findOnnx(
  model: string,
  modelName: string | undefined,
): Promise<{ name: string; onnxPath: string; dir: string; ownVersion: number }> {
  const source = await locateModel(model);
  // The model's own handler does not matter here, even if it is Python.
  const { manifest, contents } = planModel(source, { modelName, handler: 'base_handler' });
  const { serializedFile = '' } = manifest.model;
  const onnxPath = contents.pathOf(serializedFile);
  if (!onnxPath) {
    const files = contents.names.filter(isOnnxFile);
    throw new Error(
      files.length > 0
        ? `${model} holds ${files.join(', ')}. Name the file to export.`
        : `${model} holds no .onnx file`,
    );
  }
  if (readGeneratorFacts(onnxPath).packed)
    throw new Error(
      `${model} is a packed generator graph, which only this worker can drive. Export its checkpoint again with "--graph optimum", and give Triton that.`,
    );
  if (
    basename(serializedFile).startsWith('decoder') &&
    contents.names.some((name) => basename(name) === ENCODER_FILE)
  )
    console.error(
      `warning: this is the decoder alone. Export ${ENCODER_FILE} under a --name of its own.`,
    );
  const prepares = ['tokenizer.json', 'vocab.txt', 'preprocessor_config.json'].some((name) =>
    contents.pathOf(name),
  );
  if (prepares || findHandlerFile(source.dir, 'handler'))
    console.error(
      "Triton runs the ONNX model alone, so its clients do the handler's work, and send tensors",
    );
  return {
    name: modelName ?? tritonNameOf(model) ?? manifest.model.modelName,
    onnxPath,
    dir: source.dir,
    ownVersion: Number(source.version) || 1,
  };
}

/** `<name>/<version>/model.onnx` would otherwise be named after its version. */
function tritonNameOf(model: string): string | undefined {
  const modelDir = resolve(model, '../..');
  const isInVersion = basename(model) === ONNX_FILE && /^\d+$/.test(basename(resolve(model, '..')));
  return isInVersion ? usableName(basename(modelDir)) : undefined;
}

function checkSignature(signature: Signature): void {
  for (const side of SIDES) {
    for (const { name, type, hasShape } of signature[side]) {
      if (!type)
        throw new Error(
          `The ${side} ${name} is a sequence, a map, or of a type that Triton lacks. A scikit-learn classifier must be converted with zipmap=False.`,
        );
      if (hasShape) continue;
      const complaint = `The ${side} ${name} has no shape, so Triton takes it for a scalar. Export the model with its shapes.`;
      if (side === 'input') throw new Error(complaint);
      console.error(`warning: ${complaint}`);
    }
  }
}

function tensorrtBase(precision: Precision, isPlan: boolean): TritonConfig {
  const onGpu: TritonConfig = { instance_group: [{ count: 1, kind: 'KIND_GPU' }] };
  if (isPlan) return { ...onGpu, platform: 'tensorrt_plan', backend: 'tensorrt' };
  const parameters = {
    precision_mode: precision.toUpperCase(),
    max_workspace_size_bytes: String(2 ** 30),
  };
  return {
    ...onGpu,
    ...ONNX_BACKEND,
    optimization: {
      execution_accelerators: { gpu_execution_accelerator: [{ name: 'tensorrt', parameters }] },
    },
  };
}
