import { allocate, isTensor } from '../../formats/tensor/tensor.js';
import type { TensorSpec } from './served-values.js';

/** Names the first input that is not fed a tensor of its type. */
export function complaintAboutFeeds(
  inputs: readonly TensorSpec[],
  feeds: Record<string, unknown>,
): string | undefined {
  for (const { name, type } of inputs.filter((input) => Object.hasOwn(feeds, input.name))) {
    const [feed, takes] = [feeds[name], `The input "${name}" takes ${type}`];
    if (!isTensor(feed))
      return `${takes}, as {type, dims, data} with a typed array; toTensor makes that of lists`;
    if (feed.type !== type) return `${takes}, and was given ${feed.type}`;
    const [has, needs] = [feed.data, allocate(type, 0)].map((data) => data.constructor.name);
    if (has !== needs && has !== 'Buffer')
      return `${takes}, whose data must be ${needs}, and is ${has}`;
  }
  return undefined;
}
