// The model that is being optimized, and its variants as folders that a worker can load.

import { existsSync, realpathSync, statSync, symlinkSync } from 'node:fs';
import { join, posix } from 'node:path';
import { dump } from 'js-yaml';
import type { Measure, Task } from '../../../handlers/task.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { readModelConfig, type ModelConfig } from '../../formats/model-dir/model-config.js';
import { isOnnxFile } from '../../formats/model-dir/model-file.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { builtInTask } from '../compare/sides/worker-side.js';
import { Contents } from '../models/archive/contents.js';
import type { PreparedModel } from '../models/prepare.js';

const PACKAGES = 'node_modules';

export interface Subject {
  model: PreparedModel;
  /** Absent for a handler of the user's own. */
  task: Task | undefined;
  measure: Measure;
  config: ModelConfig;
  graphs: string[];
}

/** A folder that holds only the graphs that were rewritten. The original has none. */
export type Rewritten = string | undefined;

export function subjectOf(model: PreparedModel): Subject {
  const task = builtInTask(model);
  if (task && !task.measure) throw new Error(`optimize does not take a model for ${task.handler}`);
  const config = readModelConfig(model.dir, model.manifest);
  const graphs = contentsOf(model.dir).names.filter(isOnnxFile);
  return { model, task, measure: task?.measure ?? 'numbers', config, graphs };
}

function contentsOf(dir: string): Contents {
  const contents = new Contents();
  contents.addFolder(dir, '', (name) => name === PACKAGES);
  return contents;
}

/** A graph, and the files that hold its weights. */
function filesOf(dir: string, graph: string): string[] {
  const { externalData } = readOnnxOutline(join(dir, graph));
  return [graph, ...externalData.map((data) => posix.join(posix.dirname(graph), data))];
}

/** The model's files, with the rewritten graphs and their weights in place of the original's. */
export function variantOf({ model, graphs }: Subject, rewritten: Rewritten): Contents {
  const contents = contentsOf(model.dir);
  if (rewritten === undefined) return contents;
  const own = contentsOf(rewritten);
  const isKept = (graph: string): boolean => own.pathOf(graph) === undefined;
  const kept = graphs.filter(isKept).flatMap((graph) => filesOf(model.dir, graph));
  for (const name of graphs.flatMap((graph) => filesOf(model.dir, graph)))
    if (!kept.includes(name)) contents.delete(name);
  for (const [name, content] of own.entries) contents.add(name, content);
  return contents;
}

/** Of its graphs and their weights. */
export function bytesOf(subject: Subject, rewritten: Rewritten): number {
  const contents = variantOf(subject, rewritten);
  const names = subject.graphs.flatMap((graph) =>
    filesOf(rewritten && existsSync(join(rewritten, graph)) ? rewritten : subject.model.dir, graph),
  );
  return [...new Set(names)].reduce(
    (sum, name) => sum + statSync(contents.pathOf(name) ?? '').size,
    0,
  );
}

/** Lays a variant out in `dir`, with this text or these values as its config. */
export function layOut(
  subject: Subject,
  rewritten: Rewritten,
  config: ModelConfig | string,
  dir: string,
  how: 'copy' | 'link',
): PreparedModel {
  const { model } = subject;
  const contents = variantOf(subject, rewritten);
  const { configFile = 'model-config.yaml' } = model.manifest.model;
  const manifest = { ...model.manifest, model: { ...model.manifest.model, configFile } };
  if (!model.manifest.model.configFile)
    contents.replace(MODEL_MANIFEST, { text: JSON.stringify(manifest, null, 2) });
  const text = typeof config === 'string' ? config : dump(config, { skipInvalid: true });
  contents.replace(posix.normalize(configFile), { text });
  contents.writeFolder(dir, how);
  const packages = join(model.dir, PACKAGES);
  if (existsSync(packages)) symlinkSync(realpathSync(packages), join(dir, PACKAGES));
  return { ...model, dir, manifest };
}
