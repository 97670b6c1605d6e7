// How a vision model's raw outputs become scores.

import { lastOperatorOf } from '../../formats/onnx-file/last-operator.js';
import { expects } from '../../formats/values/expects.js';
import type { Context } from '../../sdk/handler/context.js';
import { handlerSetting } from '../../sdk/handler/handler-settings.js';
import { readModelJson } from '../onnx/model-json.js';
import { modelPath } from '../onnx/open-model.js';
import { topK } from '../onnx/scores.js';
import { warnOfUnsupported } from '../onnx/warn-unsupported.js';
import { detectionRuleOf, inspectDetector } from './inspections.js';

// These work in place, since a segmenter calls one for every pixel.
function softmax(values: Float32Array): Float32Array {
  let [largest, total] = [-Infinity, 0];
  for (let at = 0; at < values.length; at++) largest = Math.max(largest, values[at] as number);
  for (let at = 0; at < values.length; at++)
    total += values[at] = Math.exp((values[at] as number) - largest);
  for (let at = 0; at < values.length; at++) values[at] = (values[at] as number) / total;
  return values;
}

function sigmoid(values: Float32Array): Float32Array {
  for (let at = 0; at < values.length; at++)
    values[at] = 1 / (1 + Math.exp(-(values[at] as number)));
  return values;
}

const FUNCTIONS = { softmax, sigmoid, none: (values: Float32Array) => values };
/** Loose enough for float16. */
const SUM_TOLERANCE = 1e-3;
/** How many detections Conditional and Deformable DETR keep. */
const TOP_100 = 100;

/**
 * Gives the function that turns one item's values in `output` into its classes' scores, in place. That is
 * `handler.function_to_apply`, else the choice of Transformers' pipeline: a sigmoid for a multi-label
 * or one-label model, and otherwise a softmax. Warns if the model seems to have applied one already.
 *
 * @param usual Replaces the pipeline's choice.
 */
export function classScorerOf(
  context: Context,
  output: string,
  usual?: 'softmax' | 'sigmoid' | 'none',
): (logits: Float32Array) => Float32Array {
  const rule = expects.oneOf('softmax', 'sigmoid', 'none');
  const chosen = handlerSetting(context, 'function_to_apply', rule);
  if (chosen) return FUNCTIONS[chosen];

  const warn = (sign: string): void =>
    console.warn(
      `The model seems to give probabilities already: its output "${output}" ${sign}. They are taken for logits, as Python does it, which flattens them. Set handler.function_to_apply to none to pass them on, or to softmax or sigmoid to confirm that they are logits`,
    );
  // LogSoftmax, which ends TorchServe's MNIST example, is no such sign: a softmax undoes it.
  const operator = lastOperatorOf(modelPath(context), output);
  let hasLooked = operator === 'Softmax' || operator === 'Sigmoid';
  if (hasLooked) warn(`comes from a ${operator}`);

  const isMultiLabel =
    readModelJson(context, 'config.json').problem_type === 'multi_label_classification';
  return (logits) => {
    if (!hasLooked && isDistribution(logits)) warn('is never negative, and adds up to 1');
    hasLooked = true;
    // Unlike the text pipeline, this one makes no exception for regression.
    return FUNCTIONS[usual ?? (isMultiLabel || logits.length === 1 ? 'sigmoid' : 'softmax')](
      logits,
    );
  };
}

function isDistribution(values: Float32Array): boolean {
  const total = values.reduce((sum, value) => sum + value, 0);
  return (
    values.length > 1 && values.every((value) => value >= 0) && Math.abs(total - 1) < SUM_TOLERANCE
  );
}

/**
 * Gives the function from a DETR-like model's `logits` for one picture to its candidates, as that
 * model's `post_process_object_detection` finds them before it applies the threshold.
 */
export function queryScorerOf(
  context: Context,
): (logits: Float32Array, queries: number) => { query: number; label: number; score: number }[] {
  const chosen = handlerSetting(context, 'function_to_apply', expects.oneOf('softmax', 'sigmoid'));
  const own = detectionRuleOf((file) => readModelJson(context, file));
  warnOfUnsupported(context, inspectDetector);
  if (!chosen && !own && readModelJson(context, 'config.json').model_type === undefined) {
    console.warn(
      "No config says what kind of detector this is, so its scores are read as DETR's. Set handler.function_to_apply to softmax to confirm that, or to sigmoid for a model like RT-DETR",
    );
  }

  if (chosen ? chosen === 'softmax' : (own ?? 'best-class') === 'best-class') {
    return (logits, queries) =>
      Array.from({ length: queries }, (_, query) => {
        const classes = logits.length / queries;
        const scores = softmax(logits.slice(query * classes, (query + 1) * classes));
        // The last class means that a query found nothing.
        const [best] = topK(scores.subarray(0, -1), 1);
        return { query, label: best?.index ?? 0, score: best?.score ?? 0 };
      });
  }
  // Each class has its own sigmoid, so a query may be found under several labels.
  return (logits, queries) => {
    const classes = logits.length / queries;
    return topK(sigmoid(logits.slice()), own === 'top-100' ? TOP_100 : queries).map(
      ({ index, score }) => ({
        query: Math.floor(index / classes),
        label: index % classes,
        score,
      }),
    );
  };
}
