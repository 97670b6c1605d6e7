import { inspectionsOf, taskOfHandler } from '../../../handlers/catalogue.js';
import { parseHandlerName } from '../../formats/model-dir/handler-name.js';
import type { ModelConfig } from '../../formats/model-dir/model-config.js';
import {
  findUnsupported,
  unsupportedMessage,
  type Inspection,
} from '../../formats/model-dir/unsupported.js';
import { ENCODER_FILE } from '../../formats/model-dir/model-file.js';
import type { Contents } from '../models/archive/contents.js';
import { borrowedTasks, usesExport } from './used-exports.js';

/** Refuses a model with a setting that its handler would not honour. A custom one is bundled by now. */
export async function refuseUnsupported(
  contents: Contents,
  handler: string,
  config: ModelConfig,
): Promise<void> {
  const { file } = parseHandlerName(handler);
  const bundle = contents.textOf(file);
  const task = taskOfHandler(file);
  const inspections =
    bundle === undefined
      ? task && (await inspectionsOf(task))
      : await inspectionsOfBundle(bundle, contents);
  const found = findUnsupported(inspections ?? [], (name) => contents.pathOf(name), config);
  if (found.length > 0) throw new Error(unsupportedMessage(found));
}

/** An export that reads a model's files is judged as in the built-in that uses it. */
async function inspectionsOfBundle(bundle: string, contents: Contents): Promise<Inspection[]> {
  const usesText = (...names: string[]): boolean =>
    names.some((name) => usesExport(bundle, 'torchserve-node/text', name));
  const inspected = [
    ...borrowedTasks(bundle).flatMap((task) => [task.reads, task]),
    usesText('loadTokenizer', 'defineEncoder', 'defineGenerator') &&
      taskOfHandler('text_classifier')?.reads,
    usesText('defineGenerator') && taskOfHandler(generatorOf(bundle, contents)),
    usesText('poolingOf', 'loadEmbedder') && taskOfHandler('feature_extraction'),
    usesExport(bundle, 'torchserve-node/audio', 'defineTranscriber') &&
      taskOfHandler('speech_recognition'),
    usesExport(bundle, 'torchserve-node/vision', 'imageInputOf') &&
      taskOfHandler('image_classifier')?.reads,
  ];
  return Promise.all(inspected.flatMap((record) => (record && record.inspection?.()) || []));
}

/** The call's argument tells, or else the model's files do. */
function generatorOf(bundle: string, contents: Contents): string {
  const [, kind] = /defineGenerator\d*\)?\("([a-z-]+)"[,)]/.exec(bundle) ?? [];
  if (kind === 'summarization' || kind === 'translation') return kind;
  const isCausal = kind
    ? kind === 'causal'
    : !contents.names.some((name) => name.endsWith(ENCODER_FILE));
  return isCausal ? 'text_generation' : 'text2text_generation';
}
