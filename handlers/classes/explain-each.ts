import type { Context } from '../../src/sdk/handler/context.js';
import { forEachRequest, type RequestData } from '../../src/sdk/handler/define.js';
import { inputOf, targetOf } from '../../src/sdk/handler/input.js';

interface Explainer {
  context: Context;
  getInsights(prepared: unknown, input: unknown, target: unknown, idx: number): unknown;
}

/** Python explains a whole batch for its first request's target. Here each request has its own. */
export function explainEach(
  handler: Explainer,
  batchesOfOne: readonly unknown[],
  rows: readonly RequestData[],
): Promise<unknown[]> {
  const { context } = handler;
  return forEachRequest(rows, async (row, idx) => {
    const [input, target] = [inputOf(row, context), targetOf(row, context) ?? 0];
    return ((await handler.getInsights(batchesOfOne[idx], input, target, idx)) as unknown[])[0];
  });
}
