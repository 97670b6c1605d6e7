// The catalogue, as `export` uses it.

import { BASE_TASK, taskOfHandler, TASKS } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { pairOf } from '../../inference/generation/languages.js';

export const TASK_NAMES = TASKS.flatMap(({ checkpoint }) => checkpoint?.name ?? []).sort();

/** By Hugging Face's name for it, or its handler's. `translation_en_to_fr` also sets the languages. */
export function taskNamed(name: string): Task | undefined {
  const [source, target] = pairOf(name) ?? [];
  const wanted = source ? 'translation' : name;
  const task = TASKS.find(({ handler, checkpoint }) =>
    [handler, checkpoint?.name].includes(wanted),
  );
  if (!task?.checkpoint || !source) return task;
  const config = { ...task.config, handler: { src_lang: source, tgt_lang: target } };
  // The model is proved against the pipeline of that very name.
  return { ...task, config, checkpoint: { ...task.checkpoint, name } };
}

/** What the Python side knows of each task. */
export function recordsForPython(): object[] {
  return TASKS.flatMap(({ checkpoint, reads, companions, graphOf }) =>
    checkpoint && !graphOf ? [{ ...checkpoint, reads: reads.kind, companions }] : [],
  );
}

/** A graph that is exported already cannot be given another task, unless its task does not show. */
export function checkTaskFits(weights: string, fitting: string, handler: string): void {
  const { graphOf } = taskOfHandler(handler) ?? {};
  if ((graphOf?.handler ?? handler) !== fitting && fitting !== BASE_TASK.handler)
    throw new Error(`${weights} are for ${fitting}, not ${handler}. Check --task.`);
}
