// The catalogue, as `export` uses it.

import { BASE_TASK, TASKS } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';

export const TASK_NAMES = TASKS.flatMap(({ checkpoint }) => checkpoint?.name ?? []).sort();

/** By Hugging Face's name for it, or its handler's. */
export function taskNamed(name: string): Task | undefined {
  return TASKS.find(({ handler, checkpoint }) => [handler, checkpoint?.name].includes(name));
}

/** What the Python side knows of each task. */
export function recordsForPython(): object[] {
  return TASKS.flatMap(({ checkpoint, reads, companions }) =>
    checkpoint ? [{ ...checkpoint, reads: reads.kind, companions }] : [],
  );
}

/** A graph that is exported already cannot be given another task, unless its task does not show. */
export function checkTaskFits(weights: string, fitting: string, handler: string): void {
  if (handler !== fitting && fitting !== BASE_TASK.handler)
    throw new Error(`${weights} are for ${fitting}, not ${handler}. Check --task.`);
}
