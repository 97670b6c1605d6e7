import { groupIndexes } from '../../onnx/model.js';

/** A run may have this share of padding, and a few positions more. */
const [PADDING_SHARE, SPARE_POSITIONS] = [0.25, 256];

/** Sorts items into runs, so that a long one does not pad many short ones. Only equal keys share a run. */
export function withLittlePadding<Item>(
  items: readonly Item[],
  describe: (item: Item) => { key: unknown; length: number },
): Item[][] {
  const sorted = items
    .map((item) => ({ item, ...describe(item) }))
    .sort((a, b) => b.length - a.length);
  return groupIndexes(sorted.map(({ key }) => key)).flatMap((indexes) => {
    const runs: { items: Item[]; longest: number; total: number }[] = [];
    for (const { item, length } of indexes.flatMap((index) => sorted[index] ?? [])) {
      const run = runs.at(-1);
      const allowed = ((run?.total ?? 0) + length) * (1 + PADDING_SHARE) + SPARE_POSITIONS;
      if (run && run.longest * (run.items.length + 1) <= allowed) {
        run.items.push(item);
        run.total += length;
      } else {
        runs.push({ items: [item], longest: length, total: length });
      }
    }
    return runs.map((run) => run.items);
  });
}
