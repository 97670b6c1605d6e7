// What the worker is compared with.

import type { Sample } from '../../compare/samples.js';
import { PythonError } from '../python-error.js';
import { PredictionException } from '../../../sdk/handler/errors.js';
import type { PythonCall } from './runs.js';

/** A request, and what Python made of it. */
export interface Case {
  sample: Sample;
  /** In the shape of our own answers. Absent where only the calls' raw outputs are compared. */
  answer?: unknown;
  /** One for each input of the request. */
  calls: PythonCall[];
  /** Set for a beam search with a near tie in it, so that another answer may be right too. */
  isTied?: boolean;
}

export interface Reference {
  /** As in "the fill-mask pipeline of Transformers 4.57.6". */
  name: string;
  cases: Case[];
  /** What limits the evidence, in sentences. */
  notes: string[];
}

/** Asks about each in turn. One that Python cannot answer shows nothing, and is left out with a note. */
export async function askEach<Item extends { name: string }>(
  items: readonly Item[],
  ask: (item: Item) => Promise<Case | Case[] | undefined>,
): Promise<Omit<Reference, 'name'>> {
  const [cases, notes]: [Case[], string[]] = [[], []];
  for (const item of items) {
    try {
      const asked = await ask(item);
      cases.push(...[asked ?? []].flat());
    } catch (error) {
      if (!(error instanceof PythonError || error instanceof PredictionException)) throw error;
      notes.push(`Python has no answer for ${item.name}, so it shows nothing: ${reasonOf(error)}.`);
    }
  }
  return { cases, notes };
}

/** It goes into the model's record, which should say nothing of this machine's folders. */
function reasonOf({ message }: Error): string {
  const line = message.trim().split('\n').at(-1) ?? '';
  return line
    .replace(/(?<!\w)(\/[^\s/'"]+)+\//g, '')
    .slice(0, 200)
    .replace(/\.$/, '');
}
