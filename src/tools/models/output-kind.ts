// Whether a model's output is scores for classes or an embedding. Both have the same shape, and a
// softmax over an embedding is a wrong answer that looks right.

import { readLastStep, type Step } from '../../formats/onnx-file/last-steps.js';
import type { OnnxValue } from '../../formats/onnx-file/onnx-outline.js';

export interface OutputKind {
  kind: 'scores' | 'embedding';
  /** Why it was taken for that, unless it is certain: a clause, as in "it is normalized". */
  guess?: string;
}

const SCORE_NAMES = /logit|prob|score|class|softmax|label/i;
const EMBEDDING_NAMES = /embed|feat|pool|hidden|vector|descriptor|latent/i;
const RESHAPING = /^(Identity|Cast|Reshape|Flatten|Squeeze|Dropout|(Deq|Q)uantizeLinear)$/;
const PROBABILITIES = /^(Softmax|LogSoftmax|Sigmoid)$/;
const NORMALIZING = /^(\w+Normalization|Tanh)$/;
const POOLING = /Pool$|^Reduce(Mean|Max|Sum)$|^Gather$/;
const LENGTHS = /^(ReduceL[12]|Sqrt|Pow)$/;
/** Those of a pooled output that are still classes: SqueezeNet has no linear layer. */
const IMAGENET_CLASSES = 1000;

export function outputKind(onnxPath: string, output: OnnxValue, labelCount: number): OutputKind {
  const width = Number(output.dims?.at(-1));
  const embedding = (guess: string): OutputKind => ({ kind: 'embedding', guess });
  if (labelCount === width || SCORE_NAMES.test(output.name)) return { kind: 'scores' };
  if (EMBEDDING_NAMES.test(output.name)) return embedding(`it is named "${output.name}"`);

  const last = past(RESHAPING, readLastStep(onnxPath, output.name));
  const operator = last?.operator ?? '';
  if (PROBABILITIES.test(operator)) return { kind: 'scores' };
  if (NORMALIZING.test(operator) || dividesByLength(last)) return embedding('it is normalized');
  if (POOLING.test(operator) && width % 8 === 0 && width !== IMAGENET_CLASSES)
    return embedding('no layer follows its pooling');
  // People choose round widths for embeddings, and count classes as they come.
  if (width % 32 === 0) return embedding(`it has ${width} values and no labels for them`);
  return { kind: 'scores', guess: 'nothing marks it as an embedding' };
}

function past(skipped: RegExp, from: Step | undefined): Step | undefined {
  const seen = new Set<Step>();
  let step = from;
  for (; step && skipped.test(step.operator) && !seen.has(step); step = step.before(0))
    seen.add(step);
  return step;
}

function dividesByLength(step: Step | undefined): boolean {
  if (step?.operator !== 'Div') return false;
  return LENGTHS.test(
    past(/^(Expand|Clip|Max|Add|Cast|Unsqueeze)$/, step.before(1))?.operator ?? '',
  );
}
