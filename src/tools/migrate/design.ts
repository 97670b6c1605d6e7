// What the new handler is to be, before it is written.

import type { Value } from '../compare/answers/value.js';
import type { CaseToWrite } from '../testing/recording.js';
import type { Match } from './forms/best-fit.js';

/** `handle` is all of a handler that calls no model. */
export type StageName = 'shortcut' | 'preprocess' | 'inference' | 'postprocess' | 'handle';

export interface Design {
  shape:
    | { kind: 'stages'; explains: boolean }
    | { kind: 'generator'; builtIn: string; samples: boolean }
    | { kind: 'twin'; base: string; fields: [name: string, code: string][] }
    | { kind: 'bare' };
  /** A stage that is absent needs no code. */
  stages: Partial<Record<StageName, Match>>;
  /** What `initialize` makes, in order. */
  state: [name: string, code: string][];
  tables: Map<string, Value[]>;
  /** What the config needs under `handler:`. */
  settings: Record<string, unknown>;
  /** A built-in that may give the same bodies with these settings. */
  builtIn?: { handler: string; settings: Record<string, unknown> };
  /** For whoever finishes it: what the old handler was seen to use. */
  hints: string[];
  notes: string[];
  cases: CaseToWrite[];
}

export function unmatchedOf({ stages }: Design): { stage: StageName; reason: string }[] {
  return Object.entries(stages).flatMap(([stage, match]) =>
    match.code === undefined ? [{ stage: stage as StageName, reason: match.reason }] : [],
  );
}
