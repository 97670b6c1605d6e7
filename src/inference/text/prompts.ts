// What sentence-transformers does to a text before it is tokenized.

import { isRecord } from '../../formats/values/record.js';
import { PredictionException } from '../../sdk/handler/errors.js';
import type { Files } from './model-files.js';
import { transformerSettings } from './sentence-modules.js';
import { MODEL_CONFIG } from './sentence-settings.js';

/** What Python's `strip` takes for white space. JavaScript's `trim` has another list. */
// eslint-disable-next-line no-control-regex
const SPACE = /[\p{White_Space}\x1c-\x1f]/u;

export interface Prompts {
  /** @throws PredictionException with 400 for a name that the model lacks */
  choose(prompt: string | undefined, name: string | undefined): string;
  /** The text as it is given to the tokenizer, once the prompt is before it. */
  cleaned(text: string): string;
}

/** @param strips Whether white space around a text is dropped. */
export function loadPrompts(files: Files, strips: boolean): Prompts {
  const { prompts: own, default_prompt_name: usualName } = files.json(MODEL_CONFIG);
  // Every model has these two names.
  const prompts = new Map<string, unknown>(
    Object.entries({ query: '', document: '', ...(isRecord(own) && own) }),
  );
  const lowers = Boolean(transformerSettings(files).values.do_lower_case);
  const named = (name: string): string => {
    const prompt = prompts.get(name);
    return typeof prompt === 'string' ? prompt : '';
  };

  return {
    choose(prompt, name) {
      if (prompt !== undefined) return prompt;
      if (name === undefined) return typeof usualName === 'string' ? named(usualName) : '';
      if (prompts.has(name)) return named(name);
      throw new PredictionException(
        `Invalid parameter: prompt_name must be one of ${[...prompts.keys()].join(', ')}`,
        400,
      );
    },
    cleaned(text) {
      const kept = strips ? stripped(text) : text;
      return lowers ? kept.toLowerCase() : kept;
    },
  };
}

function stripped(text: string): string {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.test(text.charAt(start))) start++;
  while (end > start && SPACE.test(text.charAt(end - 1))) end--;
  return text.slice(start, end);
}
