// A text and any labels in, each label's probability out. The model judges whether the text entails each.

import { expects, invalidInput } from 'torchserve-node';
import { floatsOf, readModelJson, softmax } from 'torchserve-node/onnx';
import { defineEncoder, textOf, type EncoderRequest } from 'torchserve-node/text';

interface Parameters {
  candidate_labels: string | string[];
  hypothesis_template: string;
  multi_label: boolean;
}

interface Hypotheses {
  labels: string[];
  /** The tokens of each. */
  ids: number[][];
}

const MAX_TEMPLATE_LENGTH = 1000;
/** What Python's `format` reads in a template. */
const BRACES = /\{\{|\}\}|\{0?\}|[{}]/g;

function isTemplate(value: unknown): boolean {
  if (typeof value !== 'string' || value.length > MAX_TEMPLATE_LENGTH) return false;
  const fields = value.match(BRACES)?.filter((part) => part !== '{{' && part !== '}}') ?? [];
  return String(fields) === '{}' || (fields.length > 0 && fields.every((part) => part === '{0}'));
}

export const handle = defineEncoder<Parameters, Float32Array>({
  parameters: {
    candidate_labels: expects.texts,
    hypothesis_template: expects.rule(
      `a text of up to ${MAX_TEMPLATE_LENGTH} characters, with one {} for the label`,
      isTemplate,
    ),
    multi_label: expects.boolean,
  },

  initialize(model, _, context) {
    const { name = '', dims = [] } = model.outputs[0] ?? {};
    if (dims.length !== 2 || dims[1] === 1)
      throw new Error(
        `A model of entailment gives [batch, 2 or more labels], and "${name}" is [${dims.join(', ')}]`,
      );
    const entailment = entailmentIn(readModelJson(context, 'config.json'));
    const contradiction = entailment === 0 ? -1 : 0;

    return {
      outputNames: [name],
      sample: 'Hello, world.',
      sampleParameters: { candidate_labels: 'a greeting' },
      async task(input, parameters, request: EncoderRequest) {
        const { tokenizer, cost } = request;
        const sequence = textOf(input);
        const { labels, ids } = await request.once('labels', () =>
          hypothesesOf(parameters, request),
        );
        const { ids: premise } = await tokenizer.tokenize(sequence);
        const room = tokenizer.roomFor(2);
        const lengths = ids.map(({ length }) => Math.min(premise.length + length, room));
        cost.check(
          'tokens',
          lengths.reduce((a, b) => a + b, 0),
          'The text counts once for each label',
        );
        cost.add('answerBytes', sequence.length + labels.join().length + 8 * labels.length);

        return {
          encodings: ids.map((hypothesis) => {
            // Only the text is cut.
            const length = room - hypothesis.length;
            const kept = tokenizer.facts.truncatesLeft
              ? premise.slice(-length)
              : premise.slice(0, length);
            return { ...tokenizer.assemble(kept, hypothesis), truncated: premise.length > length };
          }),
          reduce(outputs) {
            const logits = floatsOf(outputs, name);
            return Float32Array.from([contradiction, entailment], (id) => logits.at(id) ?? NaN);
          },
          answer(pairs) {
            const scores =
              parameters.multi_label || pairs.length === 1
                ? Float32Array.from(pairs, (pair) => softmax(pair)[1] ?? NaN)
                : softmax(Float32Array.from(pairs, (pair) => pair[1] ?? NaN));
            const order = [...scores.keys()].sort(
              (a, b) => Number(scores[b]) - Number(scores[a]) || b - a,
            );
            return {
              sequence,
              labels: order.map((index) => labels[index]),
              scores: Float32Array.from(order, (index) => scores[index] ?? NaN),
            };
          },
        };
      },
    };
  },
});

/** As in Python, it is the last label where none is named so. */
function entailmentIn({ label2id: ids }: Record<string, unknown>): number {
  const named = Object.entries(ids ?? {}).find(([label]) => /^entail/i.test(label));
  if (named) return Number(named[1]);
  console.warn(
    'No label2id in config.json begins with "entail", so the last label is taken for that',
  );
  return -1;
}

async function hypothesesOf(
  { candidate_labels: given = [], hypothesis_template: template }: Partial<Parameters>,
  { tokenizer, cost }: EncoderRequest,
): Promise<Hypotheses> {
  const labels = Array.isArray(given)
    ? given
    : given
        .split(',')
        .map((label) => label.trim())
        .filter(Boolean);
  if (labels.length === 0)
    invalidInput(
      'name the labels, as in {"inputs": "text", "parameters": {"candidate_labels": ["a", "b"]}}',
    );
  cost.check('inputs', labels.length, 'Each label counts as one');
  const ids: number[][] = [];
  for (const label of labels) {
    const hypothesis = (template ?? 'This example is {}.').replace(BRACES, (part) =>
      part === '{{' || part === '}}' ? part.charAt(0) : label,
    );
    const { ids: own } = await tokenizer.tokenize(hypothesis);
    if (own.length >= tokenizer.roomFor(2))
      invalidInput(
        `the label ${JSON.stringify(label.slice(0, 40))} leaves the model no room for the text`,
      );
    ids.push(own);
  }
  return { labels, ids };
}
