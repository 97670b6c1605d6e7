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
