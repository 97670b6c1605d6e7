// What the designs for every kind of handler start from.

import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  CHECKPOINT_CONFIG,
  LABEL_FILES,
  TOKENIZER_FILES,
} from '../../../formats/model-dir/companions.js';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { loadTokenizer } from '../../../inference/text/load-tokenizer.js';
import type { Tokenizer } from '../../../inference/text/tokenizer.js';
import type { Context } from '../../../sdk/handler/context.js';
import { messageOf } from '../../../sdk/handler/errors.js';
import { mockContext } from '../../testing/mock-context.js';
import type { CaseToWrite } from '../../testing/recording.js';
import type { Design } from '../design.js';
import { type Scope } from '../forms/code.js';
import { type Call, type Observation } from '../watching/observation.js';
import type { Study } from '../watching/observe.js';
import type { Watcher } from '../watching/watcher.js';

export interface Job {
  watcher: Watcher;
  study: Study;
  /** The unpacked archive, and the new model's folder. */
  home: string;
  dir: string;
  command: readonly string[];
}

export interface Companions {
  contextWith: (handler?: Record<string, unknown>) => Context;
  tokenizer: Tokenizer | undefined;
  hasProcessor: boolean;
}

export const firstCall = ({ calls }: Observation): Call => calls[0] as Call;
export const lastCall = ({ calls }: Observation): Call => calls.at(-1) as Call;

export function caseOf({ request, kind, body }: Observation): CaseToWrite {
  const parameters = [{ name: 'body', contentType: request.contentType, body: request.body }];
  return {
    name: request.name,
    isSample: kind === 'sample',
    isStaged: kind === 'staged',
    parameters,
    answer: body,
  };
}

export type Parts = Pick<Design, 'shape' | 'stages' | 'cases'> & Partial<Design>;

export const withHead = (contextWith: Companions['contextWith']): Scope => ({
  context: contextWith(),
  idx: 0,
});

export async function saveCompanions(
  { watcher, study, home, dir }: Job,
  generates: boolean,
): Promise<Companions> {
  // A generator's files come with its export.
  const { hasTokenizer, hasProcessor } = generates
    ? { hasTokenizer: true, hasProcessor: false }
    : await watcher.saveCompanions(dir);
  const takesTokens = !generates && 'input_ids' in firstCall(study.example).inputs;
  // A handler may read a vocabulary by itself.
  const wanted = [
    ...LABEL_FILES,
    ...(takesTokens ? [CHECKPOINT_CONFIG, ...(hasTokenizer ? [] : TOKENIZER_FILES)] : []),
  ];
  for (const name of wanted.filter((own) => isFile(join(home, own)) && !isFile(join(dir, own))))
    copyFileSync(join(home, name), join(dir, name));
  const root = mockContext({ modelDir: dir });
  const contextWith = (handler?: Record<string, unknown>): Context =>
    handler ? mockContext({ modelDir: dir, config: { handler } }) : root;
  const hasFiles = ['tokenizer.json', 'vocab.txt'].some((name) => isFile(join(dir, name)));
  const tokenizer = hasFiles ? await openTokenizer(root) : undefined;
  return { contextWith, tokenizer, hasProcessor };
}

export function openTokenizer(context: Context): Promise<Tokenizer> {
  return loadTokenizer(context).catch((cause: unknown) => {
    throw new Error(`Its tokenizer cannot be used here: ${messageOf(cause)}`, { cause });
  });
}
