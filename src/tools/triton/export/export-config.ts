// The config of an exported model: a new one, or the one it has with only the flags applied.

import { Contents } from '../../models/archive/contents.js';
import { editConfig } from '../pbtxt/config-edit.js';
import { CONFIG_FILE, parseConfig } from '../pbtxt/config-read.js';
import {
  backendOf,
  type TensorConfig,
  type TritonConfig,
  type VersionPolicy,
} from '../pbtxt/config-schema.js';
import { formatConfig } from '../pbtxt/config-write.js';
import { completeConfig, misfits, tensorConfigs } from '../onnx-config.js';
import { existingConfig } from '../publish.js';
import { instanceGroups, type Instances } from '../serving.js';
import { batches, shapeText } from '../shapes.js';
import { unbatchable, type OnnxTensor, type Signature } from '../signature.js';

const DEFAULT_BATCH_SIZE = 32;

export interface ConfigWishes {
  maxBatchSize?: number;
  maxQueueDelayUs?: number;
  instances: Instances;
  versionPolicy?: VersionPolicy;
  /** By output. */
  labels: Map<string, string[]>;
  force?: boolean;
}

/** @param base What the backend needs, for a new config. */
export function exportConfig(
  modelDir: string,
  base: TritonConfig,
  signature: Signature,
  wishes: ConfigWishes,
): { config: TritonConfig; files: Contents } {
  const existing = existingConfig(modelDir, backendOf(base) ?? '', wishes.force);
  const old = existing ? completeConfig(existing.config, signature) : base;
  const reasons = existing ? misfits(existing.config, signature) : [];
  if (reasons.length > 0) {
    throw new Error(
      `The config of ${modelDir} serves all its versions, and does not fit this one: ${reasons.join('; ')}. Choose another --name, or replace the config with --force.`,
    );
  }

  const size = batchSize(
    signature,
    wishes,
    existing ? (old.max_batch_size ?? 0) : base.max_batch_size,
  );
  if (old.sequence_batching && (size > 0 !== batches(old) || wishes.maxQueueDelayUs !== undefined))
    throw new Error(`The config of ${modelDir} batches sequences, so change its batching there`);
  const changes: TritonConfig = {};
  if (
    !existing ||
    (wishes.maxBatchSize !== undefined && size !== (existing.config.max_batch_size ?? 0)) ||
    size !== (old.max_batch_size ?? 0)
  )
    changes.max_batch_size = size;
  if (!existing || size > 0 !== batches(old)) {
    Object.assign(
      changes,
      existing ? rebatched(modelDir, old, signature, size > 0) : tensorConfigs(signature, size > 0),
    );
    changes.dynamic_batching = size > 0 ? {} : undefined;
  }
  if (wishes.maxQueueDelayUs !== undefined) {
    changes.dynamic_batching = {
      ...old.dynamic_batching,
      max_queue_delay_microseconds: wishes.maxQueueDelayUs,
    };
  }
  const preferred = Math.max(...(old.dynamic_batching?.preferred_batch_size ?? []));
  if (size > 0 && preferred > size)
    throw new Error(
      `The config of ${modelDir} prefers batches of ${preferred}, which is more than ${size}`,
    );
  const groups = instanceGroups(wishes.instances, old.instance_group?.[0]);
  if (groups && (old.instance_group?.length ?? 0) > 1)
    throw new Error(`The config of ${modelDir} has several instance groups, so change them there`);
  if (groups) changes.instance_group = groups;
  if (wishes.versionPolicy) changes.version_policy = wishes.versionPolicy;

  const files = new Contents();
  const outputs = (changes.output ?? old.output ?? []).map((output, index) => {
    const labels = wishes.labels.get(output.name ?? '');
    if (!labels) return output;
    const isShared = old.output?.some(
      (other) => other.name !== output.name && other.label_filename === output.label_filename,
    );
    const own = !isShared && /^[^/\\]+$/.test(output.label_filename ?? '') && output.label_filename;
    const file = own || (signature.output.length === 1 ? 'labels.txt' : `labels_${index}.txt`);
    files.add(file, { text: `${labels.join('\n')}\n` });
    return { ...output, label_filename: file };
  });
  for (const name of wishes.labels.keys())
    if (!outputs.some((output) => output.name === name))
      console.error(
        `warning: the config of ${modelDir} does not list the output ${name}, so its labels are left out`,
      );
  // Listing the outputs alone could turn auto-completion off, so the batch size is stated with them.
  if (wishes.labels.size > 0)
    Object.assign(changes, { output: outputs }, size > 0 && { max_batch_size: size });

  const text = existing ? editConfig(existing, changes) : formatConfig({ ...base, ...changes });
  if (text !== existing?.text) files.add(CONFIG_FILE, { text });
  return { config: completeConfig(parseConfig(text).config, signature), files };
}

/** The tensors that a config lists, with batching turned on or off. */
function rebatched(
  modelDir: string,
  old: TritonConfig,
  signature: Signature,
  batched: boolean,
): TritonConfig {
  const [before, after] = [tensorConfigs(signature, !batched), tensorConfigs(signature, batched)];
  const tensorsOn = (side: 'input' | 'output'): TensorConfig[] | undefined =>
    old[side]?.map((tensor) => {
      const [was, now] = [before, after].map((all) =>
        all[side].find(({ name }) => name === tensor.name),
      );
      if (!now || tensor.allow_ragged_batch || (tensor.reshape && !was?.reshape))
        throw new Error(
          `The config of ${modelDir} gives ${tensor.name} a shape of its own, so change its batching there`,
        );
      // The config's own dims stay where they are narrower than the model's.
      const { dims = [] } = tensor;
      const own = batched ? dims.slice(1) : [-1, ...dims];
      return {
        ...tensor,
        dims: was?.reshape || now.reshape ? now.dims : own,
        reshape: now.reshape,
      };
    });
  return { input: tensorsOn('input'), output: tensorsOn('output') };
}

function batchSize(
  signature: Signature,
  { maxBatchSize, maxQueueDelayUs }: ConfigWishes,
  current: number | undefined,
): number {
  const fixed = unbatchable(signature);
  const size = maxBatchSize ?? current ?? (fixed.length > 0 ? 0 : DEFAULT_BATCH_SIZE);
  if (fixed.length > 0 && (maxBatchSize || maxQueueDelayUs !== undefined) && !current) {
    const list = (tensors: OnnxTensor[]): string =>
      tensors.map(({ name, dims }) => `${name} ${shapeText(dims)}`).join(', ');
    const varying = [...signature.input, ...signature.output].filter(
      (tensor) => !fixed.includes(tensor),
    );
    throw new Error(
      `Batching needs a first dimension that varies in every input and output. It does not in ${list(fixed)}` +
        `${varying.length > 0 ? `, though it does in ${list(varying)}` : ''}. Export the model with a dynamic batch axis, or do not ask for batching.`,
    );
  }
  if (size === 0 && maxQueueDelayUs !== undefined)
    throw new Error('A queue delay needs batching. Give a --max-batch-size above 0.');
  return size;
}
