// A text or a pair of texts in, each label's probability out.

import { expects } from 'torchserve-node';
import {
  floatsOf,
  loadLabels,
  readModelJson,
  scoresByLabel,
  softmax,
  topK,
} from 'torchserve-node/onnx';
import { defineEncoder, textOf, type EncoderRequest } from 'torchserve-node/text';
import { occludeTokens } from './parts/occlusion.js';

const FUNCTIONS = {
  softmax,
  sigmoid: (logits: Float32Array) => logits.map((logit) => 1 / (1 + Math.exp(-logit))),
  none: (logits: Float32Array) => logits,
};

interface Parameters {
  function_to_apply: keyof typeof FUNCTIONS;
  top_k: number;
}

export const handle = defineEncoder<Parameters, Float32Array>({
  fields: ['text', 'text_pair'],
  openAi: 'rerank',
  parameters: {
    function_to_apply: expects.oneOf('softmax', 'sigmoid', 'none'),
    top_k: expects.whole(1),
  },

  initialize(model, _, context) {
    const labelOf = loadLabels(context.modelDir, model.outputs[0]);
    const { name = '', dims = [] } = model.outputs[0] ?? {};
    if (dims.length !== 2)
      throw new Error(
        `A text classifier gives [batch, labels], and "${name}" is [${dims.join(', ')}]`,
      );
    const { problem_type: problem } = readModelJson(context, 'config.json');
    const usualFunction = (labelCount: number): keyof typeof FUNCTIONS => {
      if (problem === 'regression') return 'none';
      return problem === 'multi_label_classification' || labelCount === 1 ? 'sigmoid' : 'softmax';
    };

    return {
      outputNames: [name],
      sample: 'Hello, world.',
      task: async (
        input,
        { function_to_apply: chosen, top_k: k },
        { tokenizer }: EncoderRequest,
      ) => ({
        encodings: [await tokenizer.encode(...textsOf(input))],
        reduce: (outputs) => floatsOf(outputs, name).slice(),
        answer([logits = new Float32Array()]) {
          const scores = FUNCTIONS[chosen ?? usualFunction(logits.length)](logits);
          const shown = k
            ? topK(scores, k)
            : Array.from(scores, (score, index) => ({ index, score }));
          return scoresByLabel(shown, labelOf);
        },
      }),
      explain: async (input, target, { tokenizer, cost }) => ({
        ...occludeTokens(await tokenizer.encode(...textsOf(input)), tokenizer, target, cost),
        reduce: (outputs) => floatsOf(outputs, name).slice(),
      }),
    };
  },
});

/** A pair is `{"text", "text_pair"}`, or inside a list of inputs, a list of two. */
function textsOf(input: unknown): [string, string?] {
  if (Array.isArray(input) && input.length === 2) return [textOf(input[0]), textOf(input[1])];
  if (typeof input !== 'object' || input === null || !('text' in input)) return [textOf(input)];
  const { text, text_pair: pair = null } = input as { text: unknown; text_pair?: unknown };
  return pair === null ? [textOf(text)] : [textOf(text), textOf(pair, 'text_pair')];
}
