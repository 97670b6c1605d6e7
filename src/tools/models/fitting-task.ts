import { BASE_TASK, TASKS } from '../../../handlers/catalogue.js';
import type { Graph, Task } from '../../../handlers/task.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { readJsonObject } from '../../formats/values/json-file.js';

/** The task that a model's signature calls for, with its `config.json` where that is not enough. */
export function fittingTask(onnxPath: string, configPath: string | undefined): Task {
  const { inputs, outputs } = readOnnxOutline(onnxPath);
  const graphFor = ({ checkpoint }: Task): Graph => ({
    takes: (prefix) => inputs.some(({ name }) => name.startsWith(prefix)),
    gives: (...names) => outputs.some(({ name }) => names.includes(name)),
    hasOwnArchitecture() {
      const named = String(configPath && readJsonObject(configPath).architectures);
      return checkpoint?.architectures.some((ending) => named.includes(ending)) ?? false;
    },
    inputRanks: inputs.map(({ rank }) => rank),
    outputRank: outputs[0]?.rank,
  });
  return TASKS.find((task) => task.fits(graphFor(task))) ?? BASE_TASK;
}
