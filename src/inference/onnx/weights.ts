// How a session gets its weights: shared with the model's other workers, mapped from its file, or read.

import { existsSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { identityOf } from '../../formats/files/identity.js';
import {
  ALONE_VARIABLE,
  readSettings,
  SHARED_WEIGHTS_VARIABLE,
} from '../../formats/model-dir/settings.js';
import { readExternalEntries } from '../../formats/onnx-file/onnx-outline.js';
import type { Context } from '../../sdk/handler/context.js';
import type { ModelFiles, Opened } from './live-session.js';
import { onnxRuntime } from './runtime.js';
import type { Changes, SessionOptions } from './session-edits.js';
import type { ThreadPlan } from './threads.js';

/** Where the frontend unpacks an archive. A model directory is a link one level further down. */
const UNPACKED_ARCHIVE = /\/models\/[\da-f]{32}$/;
/** A smaller model is read sooner than it is edited or shared. */
const LARGE_BYTES = 2 ** 23;
/** The frontend's, in seconds. */
const USUAL_STARTUP_TIMEOUT = 120;

export interface Wish {
  edits: Omit<Changes, 'mapsWeights'>;
  optionsFor: (plan: ThreadPlan) => SessionOptions;
  /** Only such a model's weights can be mapped. */
  isOnnxOnCpu: boolean;
}

export async function openWithWeights(
  path: string,
  { modelDir, modelYamlConfig: config }: Context,
  { edits, optionsFor, isOnnxOnCpu }: Wish,
  plan: ThreadPlan,
): Promise<[Opened, Changes]> {
  const { mapWeights, shareWeights } = readSettings(config);
  const files: ModelFiles = [path, ...(isOnnxOnCpu ? dataFilesOf(path) : [])];
  const isLarge = files.reduce((sum, file) => sum + statSync(file).size, 0) >= LARGE_BYTES;
  const unpacked = UNPACKED_ARCHIVE.test(modelDir) ? modelDir : undefined;
  // A mapped file must not be written to, and any folder but the frontend's own may be.
  const isSafe = (): boolean =>
    !!unpacked && realpathSync(path).startsWith(realpathSync(unpacked) + sep);
  const changes = { ...edits, mapsWeights: isOnnxOnCpu && (mapWeights ?? (isLarge && isSafe())) };
  const openOwn = ownOpener(files, changes, optionsFor);

  // A worker that answers a few requests and ends would only pay for the first load.
  const isBrief = process.env[ALONE_VARIABLE] && !process.env[SHARED_WEIGHTS_VARIABLE];
  if (!isOnnxOnCpu || isBrief || !(shareWeights ?? (isLarge && mapWeights !== false)))
    return [await openOwn(plan), changes];
  const { openShared } = await import('./shared/open-shared.js');
  const patienceMs = (1000 * (config.startupTimeout || USUAL_STARTUP_TIMEOUT)) / 2;
  const sharing = { files, changes, optionsFor, openOwn, unpacked, patienceMs };
  return [await openShared(sharing, plan), changes];
}

/** A file that is missing or malformed is for the runtime to complain of. */
function dataFilesOf(path: string): string[] {
  try {
    const entries = readExternalEntries(path).filter(([key]) => key === 'location');
    const folders = [dirname(path), dirname(realpathSync(path))];
    return [...new Set(entries.map(([, name]) => name))].flatMap(
      (name) => folders.map((folder) => join(folder, name)).find(existsSync) ?? [],
    );
  } catch {
    return [];
  }
}

/** Opens the model with weights of this worker's own, for as long as its files stay what they are now. */
function ownOpener(
  files: ModelFiles,
  changes: Changes,
  optionsFor: Wish['optionsFor'],
): Opened['reopen'] {
  const [[path], identity] = [files, identityOf(files)];
  return async function reopen(plan) {
    if (identityOf(files) !== identity) throw new Error(`${path} has changed since it was loaded`);
    const session = await (changes.mapsWeights || changes.scoresOf.length > 0
      ? (await import('./session-edits.js')).createChanged(path, optionsFor(plan), changes)
      : onnxRuntime().InferenceSession.create(path, optionsFor(plan)));
    return { session, reopen };
  };
}
