import { dirname } from 'node:path';
import { BASE_TASK, TASKS } from '../../../handlers/catalogue.js';
import type { Graph, Task } from '../../../handlers/task.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { ownLabels } from '../../inference/onnx/labels.js';
import { outputKind, type OutputKind } from './output-kind.js';

export interface Fit {
  task: Task;
  /** Set where the choice rests on a guess: a clause on what the output was taken for, and why. */
  doubt?: string;
}

/** The task that a model's signature calls for, with its `config.json` where that is not enough. */
export function fittingTask(onnxPath: string, configPath: string | undefined): Task {
  return fitOf(onnxPath, configPath).task;
}

/** @param labelsDir The folder that holds the model's labels, if it has any. */
export function fitOf(
  onnxPath: string,
  configPath: string | undefined,
  labelsDir = dirname(configPath ?? onnxPath),
): Fit {
  const { inputs, outputs } = readOnnxOutline(onnxPath);
  const [first] = outputs;
  let judged: OutputKind | undefined;
  const graphFor = ({ checkpoint }: Task): Graph => ({
    takes: (prefix) => inputs.some(({ name }) => name.startsWith(prefix)),
    gives: (...names) => outputs.some(({ name }) => names.includes(name)),
    hasOwnArchitecture() {
      const named = String(configPath && readJsonObject(configPath).architectures);
      return checkpoint?.architectures.some((ending) => named.includes(ending)) ?? false;
    },
    givesScores() {
      judged ??= first && outputKind(onnxPath, first, labelCount(labelsDir));
      return judged?.kind === 'scores';
    },
    inputRanks: inputs.map(({ rank }) => rank),
    outputRank: first?.rank,
  });
  const task = TASKS.find((candidate) => candidate.fits(graphFor(candidate))) ?? BASE_TASK;
  return { task, doubt: judged && doubtAbout(judged) };
}

export function doubtAbout({ kind, guess }: OutputKind): string | undefined {
  const what = kind === 'scores' ? 'scores for classes' : 'an embedding';
  return guess && `its output may be ${what}, since ${guess}`;
}

/** Labels that cannot be read are the handler's to report. */
export function labelCount(dir: string): number {
  try {
    return Object.keys(ownLabels(dir)).length;
  } catch {
    return 0;
  }
}
