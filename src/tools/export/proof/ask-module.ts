// Records what TorchScript or a model class gives for tensors.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readOnnxOutline } from '../../../formats/onnx-file/onnx-outline.js';
import { isRecord } from '../../../formats/values/record.js';
import { parsed } from '../../../inference/onnx/tensor-request.js';
import type { Sample } from '../../compare/samples.js';
import { scratchFolder } from '../../models/archive/scratch.js';
import type { Exporter, InputShape } from '../run-python.js';
import { askEach, type Case, type Reference } from './reference.js';
import { jsonSample } from './requests.js';
import type { PythonCall, Stored, Values } from './runs.js';

export interface ModuleQuestions {
  graph: string;
  inputShapes: readonly InputShape[];
  /** Requests of tensors. Without them, tensors are made up. */
  samples?: readonly Sample[];
  /** What a handler fed the graph. With these, only raw outputs are compared. */
  feeds?: { sample: Sample; fed: Record<string, Values> }[];
}

type Question = { name: string } & (
  { shapes: number[][] } | { sample: Sample; fed?: Record<string, Values> }
);

export async function askModule(python: Exporter, questions: ModuleQuestions): Promise<Reference> {
  const { graph, inputShapes, samples, feeds } = questions;
  const { inputs } = readOnnxOutline(graph);
  const { name } = await python.call<{ name: string }>('open', { graph });
  const brief = feeds !== undefined;

  const ask = async (question: Question): Promise<Case> => {
    if ('shapes' in question) {
      const call = await python.call<PythonCall & { inputs?: object }>('answer', {
        shapes: question.shapes,
        brief,
      });
      // The graph does not take an input that the model never reads.
      const taken = Object.entries(call.inputs ?? {}).filter(([input]) =>
        inputs.some((spec) => spec.name === input),
      );
      const sample = jsonSample(question.name, Object.fromEntries(taken));
      return { sample, answer: call.result, calls: [call] };
    }
    const { sample, fed } = question;
    const body = fed ? storedAll(fed) : parsed(sample.body);
    const given = isRecord(body) ? body : { [inputs[0]?.name ?? '']: body };
    const call = await python.call<PythonCall>('answer', { given, brief });
    return { sample, answer: call.result, calls: [call] };
  };
  const madeUp = shapesToTry(inputShapes, graph).map((shapes) => ({
    name: shapes.map((dims) => `[${dims.join(', ')}]`).join(' with '),
    shapes,
  }));
  const own = feeds ?? samples?.map((sample) => ({ sample })) ?? [];
  const asked = await askEach<Question>(
    [...(samples ? [] : madeUp), ...own.map((each) => ({ name: each.sample.name, ...each }))],
    ask,
  );
  await python.call('close');
  return { name, ...asked };
}

/** The shapes that were given, larger batches of them, and other sizes of each axis that varies. */
function shapesToTry(given: readonly InputShape[], graph: string): number[][][] {
  const { inputs } = readOnnxOutline(graph);
  const varied = (change: (size: number, axis: number) => number): number[][] =>
    given.map(({ name: own, dims }, index) => {
      const spec = inputs.find(({ name }) => [own, 'input', `input_${index}`].includes(name));
      return dims.map((size, axis) =>
        typeof spec?.dims?.[axis] === 'string' ? change(size, axis) : size,
      );
    });
  const all = [
    varied((size) => size),
    varied((size, axis) => (axis === 0 ? size + 1 : size)),
    varied((size, axis) => (axis === 0 ? size + 2 : Math.ceil(size * 0.6))),
  ];
  return [...new Map(all.map((shapes) => [JSON.stringify(shapes), shapes])).values()];
}

function storedAll(fed: Record<string, Values>): Record<string, Stored> {
  const folder = scratchFolder();
  return Object.fromEntries(
    Object.entries(fed).map(([name, { dims, data }], index) => {
      const path = join(folder, String(index));
      writeFileSync(path, data);
      return [name, { dims, path }];
    }),
  );
}
