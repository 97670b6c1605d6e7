// Runs a large request a few rows at a time, where that gives the answer of a single run.

import { toFloat32, type Tensor } from '../../formats/tensor/tensor.js';
import type { Cost } from '../../sdk/handler/cost.js';
import type { OnnxModel, Tensors } from './model.js';
import { weightOf } from './tensor-cost.js';
import { joinRows, rowCountOf, rowsBetween } from './tensor-rows.js';

/** In the unit of `weightOf`. */
export const SLICE_WEIGHT = 2048;
/** How far a row's values may move with its neighbours, as a share of the largest. */
const ROUNDING = 1e-4;

/** Undefined if the model's rows turn out to depend on each other. */
export async function runInSlices(
  model: OnnxModel,
  feeds: Tensors,
  cost: Cost,
): Promise<Tensors | undefined> {
  const rows = rowCountOf(feeds);
  const rowWeight = weightOf(feeds) / rows;
  const step = Math.max(1, Math.floor(SLICE_WEIGHT / rowWeight));
  if (!(await rowsStandAlone(model, feeds, rows))) return undefined;

  const parts: Tensors[] = [];
  const slices = Array.from({ length: Math.ceil(rows / step) }, (_, index) => {
    const [start, end] = [index * step, Math.min(rows, (index + 1) * step)];
    return {
      size: (end - start) * rowWeight,
      async run() {
        const outputs = await model.run(rowsBetween(feeds, start, end));
        const values = Object.values(outputs).reduce((sum, { data }) => sum + data.length, 0);
        cost.check('outputValues', (values * rows) / (end - start), 'Send fewer rows');
        parts.push(outputs);
      },
    };
  });
  await cost.deadline.inSlices(slices, true);
  const shapes = parts.map((part) =>
    Object.values(part)
      .map(({ dims }) => dims.slice(1).join())
      .join(' '),
  );
  return shapes.every((shape) => shape === shapes[0]) ? joinRows(parts) : undefined;
}

/** A graph's shapes do not tell that: a softmax over the batch has the same. So two rows are run together and apart. */
async function rowsStandAlone(model: OnnxModel, feeds: Tensors, rows: number): Promise<boolean> {
  const first = rowsBetween(feeds, 0, 1);
  let other = rowsBetween(feeds, rows - 1, rows);
  // Equal rows hide much of what they do to each other.
  for (let row = rows - 2; row > 0 && isSame(first, other, 0); row--)
    other = rowsBetween(feeds, row, row + 1);
  const apart = [await model.run(first), await model.run(other)];
  try {
    const together = await model.run(joinRows([first, other]));
    return isSame(together, joinRows(apart), ROUNDING);
  } catch {
    return false;
  }
}

function isSame(a: Tensors, b: Tensors, tolerance: number): boolean {
  return Object.entries(a).every(([name, one]) => {
    const other = b[name] as Tensor;
    if (one.dims.join() !== other.dims.join()) return false;
    if (!one.type.startsWith('float'))
      return (one.data as unknown[]).every((value, at) => value === other.data[at]);
    const [x, y] = [toFloat32(one), toFloat32(other)];
    const most = x.reduce(
      (max, value) => (Number.isFinite(value) ? Math.max(max, Math.abs(value)) : max),
      0,
    );
    return x.every(
      (value, at) =>
        Object.is(value, y[at]) || Math.abs(value - (y[at] as number)) <= tolerance * most,
    );
  });
}
