// Finds the few high scores of a row. Reading them all would take a tenth of a small model's step.

/** How many neighbouring scores share a ceiling. It is part of the packed graph's format. */
export const BLOCK = 64;

/**
 * The first place from `from` on whose score is above the floor, or else the length. A NaN on either
 * side counts as above.
 *
 * @param ceilings No score of a block is above its ceiling.
 */
export function nextAbove(
  scores: Float32Array,
  from: number,
  floor: number,
  ceilings?: Float32Array,
): number {
  const { length } = scores;
  let at = from;
  while (at < length) {
    const block = (at / BLOCK) | 0;
    const end = ceilings ? Math.min((block + 1) * BLOCK, length) : length;
    if (ceilings && (ceilings[block] as number) <= floor) at = end;
    for (; at < end; at++) if (!((scores[at] as number) <= floor)) return at;
  }
  return length;
}
