// Which built-in an exported graph gets.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { BASE_TASK, taskOfHandler, TASKS } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { doubtAbout, fitOf, labelCount, type Fit } from '../models/fitting-task.js';
import { outputKind } from '../models/output-kind.js';
import type { Source } from './source.js';
import { checkTaskFits } from './tasks.js';
import { hasTokenizer } from './tokenizer-source.js';

const ADD_TOKENIZER = 'Name one with --tokenizer: a folder, a file or a hub id.';
/** An output this wide at each token is over a vocabulary. */
const WIDEST_EMBEDDING = 8192;

/** What a TorchScript file or a class is exported for, and with which tokenizer, before Python runs. */
export function planModule(
  source: Source,
  asked: Task | undefined,
  given: string | undefined,
): { task?: Task; tokenizer?: string } {
  const task = asked ?? taskOfHandler(source.handler);
  if (task?.checkpoint?.cached)
    throw new Error(
      `${task.handler} needs a graph with a cache of keys and values, which only a Transformers checkpoint gives. Export the checkpoint of ${source.name}.`,
    );
  if (task?.reads.kind !== 'text') return { task, tokenizer: given };
  const tokenizer = given ?? (source.home && hasTokenizer(source.home) ? source.home : undefined);
  if (asked && !tokenizer)
    throw new Error(
      `${task.handler} needs a tokenizer, and ${source.name} has none. ${ADD_TOKENIZER}`,
    );
  return { task, tokenizer };
}

/** The task of the graph in `dir`. Says so where that is a guess. */
export function chooseTask(source: Source, dir: string, file: string, asked?: Task): Task {
  const graph = join(dir, file);
  let fit = fitOf(graph, join(dir, CHECKPOINT_CONFIG), dir);
  if (source.kind === 'onnx' && asked && asked !== BASE_TASK)
    checkTaskFits("The hub's ONNX weights", fit.task.handler, asked.handler);
  const named = asked ?? (source.kind === 'module' ? taskOfHandler(source.handler) : undefined);
  if (named) fit = { task: named };
  else if (source.kind === 'module' && fit.task === BASE_TASK && hasTokenizer(dir))
    fit = fitOfTextModule(graph, dir);
  const { task, doubt } = fit;

  const { needs } = task.reads;
  if (needs && !needs.oneOf.some((name) => existsSync(join(dir, name)))) {
    const lack = `${task.handler} needs ${needs.description}, and ${source.name} has none`;
    if (asked) throw new Error(`${lack}. ${ADD_TOKENIZER}`);
    console.error(
      `warning: ${lack}, so it gets ${BASE_TASK.handler}, which takes tensors. ${ADD_TOKENIZER}`,
    );
    return BASE_TASK;
  }
  if (!named && (doubt || task === BASE_TASK))
    console.error(
      `warning: ${source.name} gets ${task.handler}: ${doubt ?? 'its graph does not show what it is for'}. ${otherChoices(task)}`,
    );
  return task;
}

function otherChoices(task: Task): string {
  return task === BASE_TASK
    ? 'It takes and gives tensors. Choose another handler with --task, and for text add --tokenizer.'
    : `Choose otherwise with --task; --task ${BASE_TASK.handler} gives the output as it is.`;
}

/** A traced model's outputs have no names, so they are tried under those that the catalogue knows. */
function fitOfTextModule(graph: string, dir: string): Fit {
  const [output] = readOnnxOutline(graph).outputs;
  if (!output) return { task: BASE_TASK };
  const judged = outputKind(graph, output, labelCount(dir));
  const isEmbedding =
    judged.kind === 'embedding' && Number(output.dims?.at(-1)) <= WIDEST_EMBEDDING;
  const name = isEmbedding ? 'sentence_embedding' : 'logits';
  const task = TASKS.find(({ fits }) =>
    fits({
      takes: (prefix) => prefix === 'input_ids',
      gives: (...names) => names.includes(name),
      hasOwnArchitecture: () => false,
      givesScores: () => !isEmbedding,
      inputRanks: [2],
      outputRank: output.rank,
    }),
  );
  return task && task !== BASE_TASK ? { task, doubt: doubtAbout(judged) } : { task: BASE_TASK };
}
