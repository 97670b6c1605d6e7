import { scoresByLabel } from '../../src/inference/onnx/labels.js';

/** Without a mapping a class is named by its number. One that a mapping lacks is an error, as in Python. */
export function labellerOf(mapping: Record<string, string> | null): (index: number) => string {
  return (index) => {
    const label = mapping ? mapping[index] : String(index);
    if (label === undefined) throw new Error(`The labels have none for class ${index}`);
    return label;
  };
}

/**
 * For each row of scores, a map from label to score in that order.
 *
 * @param classes The class of each score. By default, its position.
 */
export function mapClassToLabel(
  probs: readonly ArrayLike<number>[],
  mapping: Record<string, string> | null = null,
  classes?: readonly ArrayLike<number>[],
): Map<string, number>[] {
  return probs.map((scores, row) =>
    scoresByLabel(
      Array.from(scores, (score, at) => ({ score, index: classes?.[row]?.[at] ?? at })),
      labellerOf(mapping),
    ),
  );
}
