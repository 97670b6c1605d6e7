import type { Task } from '../../../handlers/task.js';
import { modelFiles } from '../../formats/model-dir/unsupported.js';
import { recordedDefaults } from '../../inference/generation/stated-settings.js';

/** The `handler:` settings without which the model in `dir` would not answer as its pipeline does. */
export function pipelineDefaults(task: Task, dir: string): Record<string, unknown> | undefined {
  const isText2Text =
    task.checkpoint?.encoderDecoder && task.reads.kind === 'text' && !task.graphOf;
  return isText2Text ? recordedDefaults(modelFiles(dir, {})) : task.config.handler;
}
