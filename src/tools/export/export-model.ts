import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { dump } from 'js-yaml';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { findOnnxFile } from '../../formats/model-dir/model-file.js';
import { readSamples } from '../compare/samples.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { fittingTask } from '../models/fitting-task.js';
import { hasCheckpoint } from '../models/hub.js';
import { usableName } from '../models/plan.js';
import type { PreparedModel } from '../models/prepare.js';
import { findingsText } from '../models/verification.js';
import type { Trial } from './proof/prove.js';
import {
  exporterFor,
  PythonError,
  type Exporter,
  type InputShape,
  type Job,
} from './run-python.js';
import { findSource, type Source } from './source.js';
import { checkTaskFits } from './tasks.js';
import { verifyModel } from './verify.js';

export interface ExportOptions {
  out: string;
  task?: Task;
  quantize?: 'int8';
  modelFile?: string;
  inputShape?: InputShape[];
  /** SAMPLE arguments, to prove the model on in place of its task's own. */
  samples?: string[];
  verify?: boolean;
  /** Starts a worker. */
  command: readonly string[];
}

const CONFIG_FILE = 'model-config.yaml';

/** Writes a servable directory, which appears only once it is whole. Returns a report. */
export async function exportModel(argument: string, options: ExportOptions): Promise<string> {
  const target = resolve(options.out);
  if (existsSync(target) && readdirSync(target).length > 0)
    throw new Error(`${options.out} is not empty. Choose another --out.`);
  const source = await findSource(argument, options.modelFile);
  mkdirSync(dirname(target), { recursive: true });
  const { dir, handler, comparison } = await buildModel(source, dirname(target), options);
  renameSync(dir, target);
  return `Wrote ${target}, with the handler ${handler}\n${comparison}`;
}

/** Writes a servable directory in a hidden folder of `parent`, which lasts until this process exits. */
export async function buildModel(
  source: Source,
  parent: string,
  options: ExportOptions,
): Promise<{ dir: string; handler: string; comparison: string }> {
  const samples = options.samples && readSamples(options.samples);
  const dir = join(scratchFolder(parent, '.exporting-'), 'model');
  mkdirSync(dir);

  const python = exporterFor(jobFor(source, dir, options));
  try {
    await convert(source, dir, python);
    const [model, task] = makeServable(source, dir, options);
    const { command, inputShape: inputShapes } = options;
    const against = await referenceOf(source);
    const trial = { model, task, against, python, command, inputShapes, samples };
    const findings = await verifyModel(trial, options);
    return { dir, handler: task.handler, comparison: findingsText(findings) };
  } finally {
    python.close();
  }
}

/** Chooses the task, and writes the manifest and the config. */
function makeServable(source: Source, out: string, options: ExportOptions): [PreparedModel, Task] {
  const serializedFile = findOnnxFile(out) ?? 'model.onnx';
  const own = taskOfHandler(source.handler);
  const fitting = fittingTask(join(out, serializedFile), join(out, 'config.json'));
  const task = options.task ?? (source.kind === 'module' ? own : undefined) ?? fitting;
  const { handler } = task;
  if (source.kind === 'onnx') checkTaskFits("The hub's ONNX weights", fitting.handler, handler);
  if (source.handler && !own) {
    console.error(
      `warning: the archive's handler ${source.handler} is Python, and is not carried over. Port it if ${handler} does not do the same.`,
    );
  }

  const model = {
    modelName: usableName(source.name),
    modelVersion: '1.0',
    serializedFile,
    handler,
    configFile: CONFIG_FILE,
  };
  mkdirSync(dirname(join(out, MODEL_MANIFEST)));
  writeFileSync(join(out, MODEL_MANIFEST), JSON.stringify({ runtime: 'python', model }, null, 2));
  writeFileSync(join(out, CONFIG_FILE), configFor(task));
  return [{ dir: out, name: model.modelName, handler, manifest: { model } }, task];
}

function jobFor(source: Source, out: string, { task, inputShape }: ExportOptions): Job {
  if (inputShape && source.kind !== 'module')
    console.error('warning: --input-shape is not used, since this model says what it takes');
  const job = { out, task: task?.checkpoint?.name };
  if (source.kind !== 'module')
    return {
      ...job,
      kind: 'checkpoint',
      source: source.kind === 'onnx' ? source.id : source.location,
    };
  if (!inputShape)
    throw new Error(
      `${source.name} does not say what it takes. Give an --input-shape, such as 1,3,224,224.`,
    );
  const { weights, modelFile } = source;
  return { ...job, kind: 'module', source: weights, modelFile, inputs: inputShape };
}

async function convert(source: Source, out: string, python: Exporter): Promise<void> {
  if (source.kind === 'onnx') return cpSync(source.dir, out, { recursive: true });
  await python.call('export').catch((cause: Error) => {
    throw cause instanceof PythonError
      ? new Error(`The export failed: ${cause.message}`, { cause })
      : cause;
  });
  const labels = source.kind === 'module' && join(dirname(source.weights), 'index_to_name.json');
  if (labels && existsSync(labels)) copyFileSync(labels, join(out, 'index_to_name.json'));
}

async function referenceOf(source: Source): Promise<Trial['against']> {
  if (source.kind === 'module') return 'module';
  return source.kind === 'checkpoint' || (await hasCheckpoint(source.id)) ? 'pipeline' : 'nothing';
}

function configFor({ config }: Task): string {
  return `# One worker uses all the cores.\n${dump({ minWorkers: 1, maxWorkers: 1, ...config })}`;
}
