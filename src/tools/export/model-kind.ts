// What a checkpoint's config.json shows without Python: that it reads something which no built-in takes.

import { join } from 'node:path';
import { BASE_TASK, TASKS } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';

type Config = Record<string, unknown>;

/** Keys that only the configs of such models have. Audio is first, since its features are pictures too. */
const SIGNS = {
  audio: ['num_mel_bins', 'conv_dim', 'audio_config', 'sampling_rate', 'input_feat_per_channel'],
  images: ['vision_config', 'image_size', 'num_channels', 'backbone_config', 'pretrained_cfg'],
};

/** How the name of a model without a head ends. */
const BARE = 'Model';

const readsOf = (config: Config): string | undefined =>
  Object.entries(SIGNS).find(([, keys]) => hasAny(config, keys))?.[0];

/** CLIP's and TrOCR's names end so too, and they have a second part. */
const isBare = (config: Config): boolean =>
  String(config.architectures).endsWith(BARE) &&
  !('vision_config' in config || 'decoder' in config);

/** Whether its built-in runs only what the exporter writes, and none of the hub's ONNX files. */
export function needsOwnGraph(dir: string, task: Task | undefined): boolean {
  const config = readJsonObject(join(dir, CHECKPOINT_CONFIG));
  const reads = readsOf(config);
  if (reads !== 'images') return reads === 'audio' && task !== BASE_TASK;
  return task ? task.checkpoint?.architectures.includes(BARE) === true : isBare(config);
}

/** The exporter makes the finer checks, which need Transformers. */
export function checkModelKind(name: string, dir: string, task: Task | undefined): void {
  const config = readJsonObject(join(dir, CHECKPOINT_CONFIG));
  const reads = readsOf(config);
  if (!reads) return;
  const candidates = TASKS.filter((known) => known.checkpoint && known.reads.kind === reads);
  const architecture = Array.isArray(config.architectures) ? String(config.architectures[0]) : '';
  const isFor = ({ checkpoint }: Task): boolean =>
    !architecture ||
    (checkpoint?.architectures.some((part) =>
      part === BARE ? isBare(config) : architecture.includes(part),
    ) ??
      false);
  // Perceiver's config has the keys of every kind of input.
  const isTextToo = config.model_type === 'perceiver';
  if (isTextToo || candidates.some(isFor) || (task && candidates.includes(task))) return;

  const type = typeof config.model_type === 'string' ? config.model_type : 'unnamed';
  const asked = task && task !== BASE_TASK ? ` for ${task.checkpoint?.name}` : '';
  throw new Error(
    `${name} is a model of the type ${type}${architecture && ` (${architecture})`}, which is not supported${asked}: export takes ${supportedTasks()}.`,
  );
}

/** A model of two parts, such as TrOCR, reads what its encoder does. */
function hasAny(config: Config, keys: string[]): boolean {
  return [config, config.encoder].some((part) => isRecord(part) && keys.some((key) => key in part));
}

function supportedTasks(): string {
  const kinds = new Set(TASKS.flatMap(({ checkpoint, reads }) => (checkpoint ? reads.kind : [])));
  const namesFor = (kind: string): string =>
    TASKS.flatMap(({ checkpoint, reads }) => (reads.kind === kind && checkpoint?.name) || [])
      .sort()
      .join(', ');
  return [...kinds].map((kind) => `models of ${kind} for ${namesFor(kind)}`).join('; and ');
}
