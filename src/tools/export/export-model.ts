import {
  copyFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { findOnnxFile } from '../../formats/model-dir/model-file.js';
import { Contents } from '../models/archive/contents.js';
import { scratchFolder } from '../models/archive/scratch.js';
import type { PreparedModel } from '../models/prepare.js';
import { findingsText } from '../models/verification.js';
import { makeFolder } from '../../formats/files/make-folder.js';
import { configText, identityOf, labelsOf, readOwnConfig, type OwnConfig } from './carry-over.js';
import { chooseTask, planModule } from './choose-task.js';
import { settleHandlerKeys } from './handler-keys.js';
import { pipelineDefaults } from './pipeline-defaults.js';
import type { Trial } from './proof/prove.js';
import { userSamples } from './proof/requests.js';
import { PythonError } from './python-error.js';
import { exporterFor, type Exporter, type InputShape, type Job } from './run-python.js';
import { crossEncoderSettings } from './sentence-defaults.js';
import { findSource, type Source } from './source.js';
import { copyTokenizer, findTokenizer } from './tokenizer-source.js';
import { verifyModel, type Scrutiny } from './verify.js';

export interface ExportOptions extends Scrutiny {
  out: string;
  task?: Task;
  graph?: Job['graph'];
  modelFile?: string;
  /** A folder, a file or a hub id. */
  tokenizer?: string;
  inputShape?: InputShape[];
  /** SAMPLE arguments, to prove the model on in place of its task's own. */
  samples?: string[];
  /** Starts a worker. */
  command: readonly string[];
}

const CONFIG_FILE = 'model-config.yaml';

/** Writes a servable directory, which appears only once it is whole. Returns a report. */
export async function exportModel(argument: string, options: ExportOptions): Promise<string> {
  const target = resolve(options.out);
  if (existsSync(target) && readdirSync(target).length > 0)
    throw new Error(`${options.out} is not empty. Choose another --out.`);
  const source = await findSource(argument, options);
  makeFolder(dirname(target));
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
  const samples = options.samples && userSamples(options.samples);
  const dir = join(scratchFolder(parent, '.exporting-'), 'model');
  mkdirSync(dir);

  const config = readOwnConfig(source);
  const job = await jobFor(source, dir, options);
  const python = exporterFor(job);
  try {
    const inputShapes = await convert(source, job, python);
    const [model, task] = makeServable(source, dir, config, options);
    const { command } = options;
    if (config) await settleHandlerKeys(model, join(dir, CONFIG_FILE), command);
    const against = referenceOf(source);
    if (source.kind === 'onnx' && options.verify !== false) await source.hub?.fetch();
    const trial = { model, task, against, python, command, inputShapes, samples };
    const findings = await verifyModel({ ...trial, ownSettings: config?.values.handler }, options);
    return { dir, handler: task.handler, comparison: findingsText(findings) };
  } finally {
    python.close();
  }
}

/** Chooses the task, and writes the manifest and the config. */
function makeServable(
  source: Source,
  out: string,
  config: OwnConfig | undefined,
  options: ExportOptions,
): [PreparedModel, Task] {
  const serializedFile = findOnnxFile(out) ?? 'model.onnx';
  const task = chooseTask(source, out, serializedFile, options.task);
  const { handler } = task;
  if (source.handler && !taskOfHandler(source.handler)) {
    console.error(
      `warning: the archive's handler ${source.handler} is Python, and is not carried over. Port it if ${handler} does not do the same.`,
    );
  }
  if (options.tokenizer && !task.reads.needs)
    console.error(`warning: --tokenizer is not used, since ${handler} takes no text`);

  const model = { ...identityOf(source), serializedFile, handler, configFile: CONFIG_FILE };
  mkdirSync(dirname(join(out, MODEL_MANIFEST)));
  writeFileSync(join(out, MODEL_MANIFEST), JSON.stringify({ runtime: 'python', model }, null, 2));
  // A module's own vectors are its answer, at whatever length it gives them.
  const isRaw = source.kind === 'module' && task.comparison === 'cosine';
  const settings = isRaw
    ? { normalize: false }
    : task.answersWithLabels
      ? crossEncoderSettings(out)
      : pipelineDefaults(task, out);
  const usual = { ...task.config, ...(settings && { handler: settings }) };
  writeFileSync(join(out, CONFIG_FILE), configText(usual, config));
  return [{ dir: out, name: model.modelName, handler, manifest: { model } }, task];
}

async function jobFor(source: Source, out: string, options: ExportOptions): Promise<Job> {
  const { inputShape, graph } = options;
  if (graph && source.kind !== 'checkpoint')
    throw new Error(`--graph is for a generator's checkpoint, and ${source.name} is not one`);
  if (inputShape && source.kind !== 'module')
    console.error('warning: --input-shape is not used, since this model says what it takes');
  const given =
    options.tokenizer === undefined ? undefined : await findTokenizer(options.tokenizer);
  const { task, tokenizer } =
    source.kind === 'module'
      ? planModule(source, options.task, given)
      : { ...options, tokenizer: given };
  const job = {
    out,
    task: (task?.graphOf ?? task)?.checkpoint?.name,
    tokenizer,
    labels: labelsOf(source),
  };
  if (source.kind !== 'module')
    return {
      ...job,
      kind: 'checkpoint',
      graph,
      source: source.kind === 'onnx' ? (source.hub ?? source).dir : source.location,
    };
  if (!inputShape && !tokenizer)
    throw new Error(
      `${source.name} does not say what it takes. Give an --input-shape, such as 1,3,224,224, or for text a --tokenizer.`,
    );
  const { weights, modelFile } = source;
  return { ...job, kind: 'module', source: weights, modelFile, inputs: inputShape };
}

/** Returns the inputs that a module was exported with. */
async function convert(
  source: Source,
  { out, tokenizer, labels }: Job,
  python: Exporter,
): Promise<InputShape[] | undefined> {
  if (source.kind === 'onnx') {
    const contents = new Contents();
    contents.addFolder(source.dir);
    contents.writeFolder(out, 'copy');
    if (tokenizer) copyTokenizer(tokenizer, out);
    return undefined;
  }
  const call = <Result>(method: string): Promise<Result> =>
    python.call<Result>(method).catch((cause: Error) => {
      throw cause instanceof PythonError
        ? new Error(`The export failed: ${cause.message}`, { cause })
        : cause;
    });
  await source.hub?.fetch(() => call('check'));
  const inputs = await call<InputShape[] | null>('export');
  if (labels) copyFileSync(labels, join(out, basename(labels)));
  return inputs ?? undefined;
}

function referenceOf(source: Source): Trial['against'] {
  if (source.kind === 'module') return 'module';
  return source.kind === 'checkpoint' || source.hub ? 'pipeline' : 'nothing';
}
