import { existsSync, renameSync } from 'node:fs';

/** Puts a finished download in its place, unless another process was quicker with the same one. */
export function moveIntoCache(folder: string, target: string): void {
  try {
    renameSync(folder, target);
  } catch (error) {
    if (!existsSync(target)) throw error;
  }
}
