// Whether `export` takes a hub model's ONNX weights, or its checkpoint.

import { BASE_TASK } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { lacksModuleWeights } from '../../inference/text/sentence-inspection.js';
import { addressText, type HubAddress } from '../models/hub/address.js';
import { fetchOnnxModel, graphOf } from '../models/hub/onnx-model.js';
import { withSnapshot } from '../models/hub/open.js';
import { NotCached, type Snapshot } from '../models/hub/snapshot.js';
import { HubCheckpoint } from './hub-checkpoint.js';
import { checkModelKind, needsOwnGraph } from './model-kind.js';
import { getsPackedGraph, SENTENCE_MODULES } from './packed-models.js';

type HubSource = { hub?: HubCheckpoint } & (
  { kind: 'onnx'; dir: string } | { kind: 'checkpoint'; location: string }
);

export function findHubSource(
  address: HubAddress,
  task?: Task,
  graph?: string,
): Promise<HubSource> {
  return withSnapshot(address, (snapshot) => choose(snapshot, task, graph));
}

async function choose(snapshot: Snapshot, task?: Task, graph?: string): Promise<HubSource> {
  const { file } = snapshot.address;
  const name = addressText(snapshot.address);
  const hub = HubCheckpoint.of(snapshot);
  const checkpoint = hub && ({ kind: 'checkpoint', location: hub.dir, hub } as const);
  const described = await snapshot.folderWith([CHECKPOINT_CONFIG, SENTENCE_MODULES]);
  const fromCheckpoint = (reason: string, advice = ''): HubSource => {
    if (file)
      throw new Error(
        `${file} cannot be used, since ${name} must be exported from PyTorch weights. Name the model alone.`,
      );
    if (checkpoint) return checkpoint;
    if (!snapshot.isOnline) throw new NotCached('the cached copy lacks a whole PyTorch checkpoint');
    throw new Error(`${name} has no PyTorch weights, and ${reason}.${advice}`);
  };

  if (task !== BASE_TASK) checkModelKind(name, described, task);
  if (needsOwnGraph(described, task)) {
    return fromCheckpoint(
      'such a model is exported only from those',
      ` Name the checkpoint that it was made from, or serve its tensors with --task ${BASE_TASK.handler}.`,
    );
  }
  if (!file) {
    // The hub's own ONNX weights would copy their cache at every step.
    const wantsOwn = graph || getsPackedGraph(described, task) || !graphOf(snapshot);
    if (checkpoint && wantsOwn) return checkpoint;
    if (!snapshot.names.some(isOnnxFile)) return fromCheckpoint('no ONNX weights');
  }
  const dir = await fetchOnnxModel(snapshot);
  if (!lacksModuleWeights(dir)) return { kind: 'onnx', dir, hub };
  return fromCheckpoint("its ONNX file lacks a sentence-transformers module's weights");
}
