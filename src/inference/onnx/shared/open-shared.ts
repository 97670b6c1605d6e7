// One copy of a model's weights for all its workers. ONNX Runtime repacks weights into private memory,
// so the first worker saves the packed form, and every worker maps that.

import { createHash } from 'node:crypto';
import {
  fstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statfsSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryClaim } from '../../../formats/files/claim.js';
import { identityOf } from '../../../formats/files/identity.js';
import { messageOf } from '../../../sdk/handler/errors.js';
import type { ModelFiles, Opened } from '../live-session.js';
import { onnxRuntime } from '../runtime.js';
import type { Changes, SessionOptions } from '../session-edits.js';
import type { ThreadPlan } from '../threads.js';
import { GRAPH_FILE, packModel, WEIGHTS_FILE } from './pack.js';
import { enterFolder } from './store.js';

/** Raise it when a graph's edits, or what is saved, change. */
const FORMAT = 1;
const POLL_MS = 50;
/** The saved file holds each weight as it was and as it is packed. */
const ROOM_PER_BYTE = 2.5;
/** Workers that start together do not each repeat an attempt that has failed. */
const FAILURE_HOLDS_MS = 60_000;

export interface Sharing {
  files: ModelFiles;
  changes: Changes;
  optionsFor: (plan: ThreadPlan) => SessionOptions;
  /** The model's folder, if the frontend removes it with the model. */
  unpacked: string | undefined;
  patienceMs: number;
  /** Opens it without sharing. */
  openOwn: (plan: ThreadPlan) => Promise<Opened>;
}

/** Where the weights cannot be shared, the log says why, and the worker has its own. */
export async function openShared(sharing: Sharing, plan: ThreadPlan): Promise<Opened> {
  try {
    const { files, changes, unpacked } = sharing;
    const identity = identityOf(files);
    const folder = enterFolder(keyOf(identity, changes), unpacked);
    await waitOrPack(folder, sharing, identity);
    return await openPacked(join(folder, 'packed'), sharing, plan);
  } catch (error) {
    // If the model is at fault, this throws the runtime's own words for that.
    const own = await sharing.openOwn(plan);
    console.warn(`The weights of ${sharing.files[0]} are not shared: ${messageOf(error)}`);
    return own;
  }
}

function keyOf(identity: string, { lastPositionOf, scoresOf }: Changes): string {
  const processor =
    process.platform === 'linux'
      ? readFileSync('/proc/cpuinfo', 'utf8').match(/^(flags|Features)\s*:.*/m)?.[0]
      : cpus()[0]?.model;
  const runtime = [onnxRuntime().env.versions, process.arch, processor];
  const facts = JSON.stringify([FORMAT, identity, lastPositionOf, scoresOf, runtime]);
  return createHash('sha256').update(facts).digest('hex').slice(0, 32);
}

async function waitOrPack(folder: string, sharing: Sharing, identity: string): Promise<void> {
  const [packed, failure] = [join(folder, 'packed'), join(folder, 'failure')];
  const until = performance.now() + sharing.patienceMs;
  while (!isSealed(packed)) {
    const failedAt = statSync(failure, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - failedAt < FAILURE_HOLDS_MS)
      throw new Error(readFileSync(failure, 'utf8') || 'another worker could not pack them');
    if (performance.now() > until) throw new Error('another worker is still packing them');
    const claim = tryClaim(join(folder, 'lock'));
    if (!claim) {
      await sleep(POLL_MS);
      continue;
    }
    try {
      if (isSealed(packed)) return;
      rmSync(packed, { recursive: true, force: true });
      checkRoom(folder, sharing.files);
      const next = join(claim.workspace, 'packed');
      mkdirSync(next);
      await packModel(sharing.files[0], sharing.changes, next, until);
      if (identityOf(sharing.files) !== identity) throw new Error('the model changed meanwhile');
      writeFileSync(join(next, 'seal'), sealOf(next));
      renameSync(next, packed);
    } catch (error) {
      writeFileSync(failure, messageOf(error));
      throw error;
    } finally {
      claim.release();
    }
  }
}

function checkRoom(folder: string, files: readonly string[]): void {
  const needed = ROOM_PER_BYTE * files.reduce((sum, file) => sum + statSync(file).size, 0);
  const { bavail, bsize } = statfsSync(folder);
  if (bavail * bsize < needed)
    throw new Error(
      `${folder} has less than the ${Math.ceil(needed / 1e6)} MB free that they may take`,
    );
}

const sealOf = (packed: string): string =>
  identityOf([join(packed, GRAPH_FILE), join(packed, WEIGHTS_FILE)]);

/** Whether it was finished, and nothing has written to it since. */
function isSealed(packed: string): boolean {
  try {
    return readFileSync(join(packed, 'seal'), 'utf8') === sealOf(packed);
  } catch {
    return false;
  }
}

async function openPacked(packed: string, sharing: Sharing, first: ThreadPlan): Promise<Opened> {
  // By its descriptor, since a file that has only been removed is still sound.
  const descriptor = openSync(join(packed, WEIGHTS_FILE), 'r');
  const { mtimeMs, size } = fstatSync(descriptor);
  const isDamaged = (): boolean => {
    const now = fstatSync(descriptor);
    return now.mtimeMs !== mtimeMs || now.size !== size;
  };
  const seal = sealOf(packed);
  const open = async (plan: ThreadPlan): Promise<Opened> => {
    const session = await onnxRuntime().InferenceSession.create(join(packed, GRAPH_FILE), {
      ...sharing.optionsFor(plan),
      graphOptimizationLevel: 'disabled',
    });
    return { session, isDamaged, reopen };
  };
  const reopen = (plan: ThreadPlan): Promise<Opened> => {
    if (isSealed(packed) && sealOf(packed) === seal) return open(plan);
    console.warn(`${packed} has been changed or removed, so this worker reads the model again`);
    return sharing.openOwn(plan);
  };
  return open(first);
}
