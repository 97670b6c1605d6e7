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
import { scratchFolder } from '../models/archive/scratch.js';
import { fittingTask } from '../models/fitting-task.js';
import { usableName } from '../models/plan.js';
import { runExporter, type Comparison, type InputShape } from './run-python.js';
import { findSource, type Source } from './source.js';
import { checkTaskFits } from './tasks.js';

export interface ExportOptions {
  out: string;
  task?: Task;
  quantize?: 'int8';
  modelFile?: string;
  inputShape?: InputShape[];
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
  const out = join(scratchFolder(parent, '.exporting-'), 'model');
  mkdirSync(out);

  const comparison = await writeModel(source, out, options);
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
  return { dir: out, handler, comparison };
}

/** Returns a sentence on how the result compares with its source. */
async function writeModel(
  source: Source,
  out: string,
  { task, quantize, inputShape }: ExportOptions,
): Promise<string> {
  if (inputShape && source.kind !== 'module')
    console.error('warning: --input-shape is not used, since this model says what it takes');
  const job = { out, task: task?.checkpoint?.name, quantize: quantize !== undefined };
  let comparison: Comparison;
  if (source.kind === 'onnx') {
    cpSync(source.dir, out, { recursive: true });
    if (!quantize)
      return "These are the hub's own ONNX weights, unchanged, so there is no difference to report";
    comparison = await runExporter({
      ...job,
      kind: 'onnx',
      source: join(out, findOnnxFile(out) ?? ''),
    });
  } else if (source.kind === 'checkpoint') {
    comparison = await runExporter({ ...job, kind: 'checkpoint', source: source.location });
  } else {
    if (!inputShape)
      throw new Error(
        `${source.name} does not say what it takes. Give an --input-shape, such as 1,3,224,224.`,
      );
    comparison = await runExporter({
      ...job,
      kind: 'module',
      source: source.weights,
      modelFile: source.modelFile,
      inputs: inputShape,
    });
    const labels = join(dirname(source.weights), 'index_to_name.json');
    if (existsSync(labels)) copyFileSync(labels, join(out, 'index_to_name.json'));
  }
  const { difference, largest } = comparison;
  return difference === null
    ? 'The outputs on a made-up sample were empty or differed in shape, so check the model on real input'
    : `On a sample whose outputs reach ${largest.toPrecision(3)}, the largest difference from the source is ${difference.toExponential(1)}`;
}

function configFor({ config }: Task): string {
  return `# One worker uses all the cores.\n${dump({ minWorkers: 1, maxWorkers: 1, ...config })}`;
}
