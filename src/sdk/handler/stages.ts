// What BaseHandler and the define functions share: the kind of a batch, and its timings.

import type { Context } from './context.js';

export type RequestKind = 'predict' | 'explain' | 'describe';

/** The service never mixes kinds in a batch, so the first request speaks for all. */
export function kindOfBatch(context: Context): RequestKind {
  if (!context.requestProcessor?.length) return 'predict';
  return kindOf((name) => context.getRequestHeader(0, name));
}

/** The frontend puts `explain` on every inference route, and `describe` only on its own call. */
export function kindOf(header: (name: string) => string | undefined): RequestKind {
  const explain = header('explain');
  if (explain !== undefined) return explain === 'True' ? 'explain' : 'predict';
  return header('describe') === 'True' ? 'describe' : 'predict';
}

export function defaultDescription(context: Context): unknown {
  const { signatures } = context;
  return signatures.size === 1 ? [...signatures.values()][0] : signatures;
}

export function millisecondsSince(start: number): number {
  return Math.round((performance.now() - start) * 100) / 100;
}

/** Records `ts_handler_<stage>` when `handler.profile` is set, as TorchServe does. */
export async function timeStage<Result>(
  context: Context,
  stage: 'preprocess' | 'inference' | 'postprocess',
  run: () => Result | Promise<Result>,
): Promise<Result> {
  if (!context.modelYamlConfig.handler?.profile) return run();
  const start = performance.now();
  const result = await run();
  context.metrics.addTime(`ts_handler_${stage}`, millisecondsSince(start));
  return result;
}
