// The old model config, whole, but for what would stop or mislead this worker.

import type { Task } from '../../../../handlers/task.js';
import { parseYamlMapping } from '../../../formats/values/yaml.js';
import { RULES, UNIMPLEMENTED } from '../../../inference/generation/setting-rules.js';
import { FOR_PYTORCH, FOR_TORCHRUN, type OwnConfig } from '../../export/carry-over.js';
import { withoutKey, withValues } from '../../export/config-text.js';

/** Keys under `handler:` that meant what the Python handler made of them, and would mean something else here. */
const TAKEN: Record<Task['reads']['kind'] | 'generation', string[]> = {
  tensors: ['columns'],
  audio: [],
  text: ['maxLength'],
  generation: ['maxLength', ...Object.keys({ ...RULES, ...UNIMPLEMENTED })],
  images: [
    'topk',
    'threshold',
    'mean',
    'std',
    'resize',
    'imageSize',
    'function_to_apply',
    'exifOrientation',
    'exactScaling',
  ],
};

/** The text is undefined if the model needs no config. */
export function migratedConfig(
  own: OwnConfig | undefined,
  reads: keyof typeof TAKEN,
  settings: Record<string, unknown>,
): { text: string | undefined; lost: string[] } {
  let text = own?.text ?? '';
  const [values, lost] = [own?.values ?? {}, new Array<string>()];
  for (const key of FOR_TORCHRUN.filter((name) => name in values)) {
    text = withoutKey(text, key);
    lost.push(`${key} in its config is for PyTorch, and is kept as a comment.`);
  }
  for (const key of FOR_PYTORCH.filter((name) => name in values))
    lost.push(`${key} in its config is for PyTorch, and has no effect here.`);
  const keys = Object.keys(values.handler ?? {}).filter((key) => key !== 'profile');
  for (const key of keys.filter((name) => TAKEN[reads].includes(name)))
    text = withoutKey(text, key, 'handler');
  if (keys.length > 0)
    lost.push(
      `Editing ${keys.map((key) => `handler.${key}`).join(', ')} in its config no longer changes it. The effect is now written in its handler.`,
    );

  if (Object.keys(settings).length > 0) text = withValues(text, settings, 'handler');
  return { text: Object.keys(parseYamlMapping(text)).length > 0 ? text : undefined, lost };
}
