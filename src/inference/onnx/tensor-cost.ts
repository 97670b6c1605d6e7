// What can be told of a tensor request's cost from its shapes and the model's.

import { sizeOf, TYPED_ARRAYS } from '../../formats/tensor/tensor.js';
import type { Cost } from '../../sdk/handler/cost.js';
import type { OnnxModel, Tensors } from './model.js';

/** A float is a small part of a picture or a sound, where an integer in a sequence stands for a whole vector. */
const VALUES_PER_TOKEN = 1024;

/** A request's terms, for `runRequests`. */
export interface Price {
  cost: Cost;
  /** The outputs that its response holds whole. */
  answered: readonly string[];
}

export function tokensIn(feeds: Tensors): number {
  return feeds.input_ids?.data.length ?? 0;
}

/** About how much work a run on these is, in tokens. */
export function weightOf(feeds: Tensors): number {
  const weights = Object.entries(feeds).map(([name, { data }]) =>
    /ids$|mask$|token/i.test(name) && !name.startsWith('pixel')
      ? data.length
      : data.length / VALUES_PER_TOKEN,
  );
  return weights.reduce((a, b) => Math.max(a, b), 0);
}

/**
 * Adds the outputs' least size. Only rows and tokens are taken to carry over from the inputs, and any other
 * varying dimension counts as 1: exporters give a sound's or a picture's names to outputs that are far smaller.
 */
export function addOutputs({ cost, answered }: Price, model: OnnxModel, feeds: Tensors): void {
  const sizes = new Map<unknown, number>();
  for (const { name, dims } of model.inputs) {
    dims.forEach((dim, axis) => {
      if (axis > 0 && name !== 'input_ids') return;
      const size = feeds[name]?.dims[axis];
      if (dim && size !== undefined) sizes.set(dim, Math.min(size, sizes.get(dim) ?? size));
    });
  }
  for (const { name, type, dims } of model.outputs) {
    const count = sizeOf(
      dims.map((dim) => (typeof dim === 'number' ? dim : (sizes.get(dim) ?? 1))),
    );
    // The shortest numbers in JSON are `0,` and `0.0,`.
    const inJson = type.startsWith('float') ? 4 : 2;
    const bytes =
      type === 'string' ? 1 : cost.answersInJson ? inJson : TYPED_ARRAYS[type].BYTES_PER_ELEMENT;
    if (answered.includes(name)) cost.add('answerBytes', count * bytes, 'Send fewer rows');
    cost.add('outputValues', count, 'Send fewer rows');
  }
}
