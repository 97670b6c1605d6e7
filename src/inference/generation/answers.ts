// From a request's finished sequences to the answer that its pipeline gives.

import type { Completion } from './completion.js';
import type { Message } from './chat/messages.js';
import { repeatedOf, type Chat, type Reader, type Request } from './read-request.js';
import type { GeneratorKind, Settings } from './setting-rules.js';

/** How the keys of an answer begin. */
const KEYS: Record<GeneratorKind, string> = {
  causal: 'generated',
  'encoder-decoder': 'generated',
  summarization: 'summary',
  translation: 'translation',
};

/** For a request that does not stream, once all its sequences have ended. */
export async function answerOf(request: Request, reader: Reader): Promise<unknown> {
  const { prompts, completions, settings, isList } = request;
  const key = KEYS[reader.settings.kind];
  const draws = completions.length / prompts.length;
  const answersTo = (index: number): Promise<object>[] => {
    const own = completions.slice(index * draws, (index + 1) * draws);
    const [first] = own as [Completion];
    const texts = own.flatMap(({ sequence }) => sequence.strategy.texts);
    return padded(texts, fillerOf(settings, reader)).map(async (ids) => {
      if (settings.return_tensors)
        return { [`${key}_token_ids`]: Int32Array.from([...first.sequence.start, ...ids]) };
      // As in Python, padding that is no special token shows in the text.
      const text = await first.textOf(ids.filter((id) => id >= 0));
      return { [`${key}_text`]: extended(repeatedOf(request, reader, index), text) };
    });
  };
  const answers = await Promise.all(prompts.map((_, index) => Promise.all(answersTo(index))));
  // The pipelines differ in how they answer a list.
  const isNested = isList && (reader.isCausal || settings.num_return_sequences > 1);
  return isNested ? answers : answers.flat();
}

function extended(prompt: string | Chat, text: string): string | Message[] {
  if (typeof prompt === 'string') return prompt + text;
  const { messages, continues } = prompt;
  if (!continues) return [...messages, { role: 'assistant', content: text }];
  const { role, content } = messages.at(-1) as Message;
  return messages.with(-1, { role, content: content + text });
}

/** A prompt's texts are the rows of one tensor in Python. */
function padded(texts: (readonly number[])[], filler: number): (readonly number[])[] {
  const length = Math.max(...texts.map((ids) => ids.length));
  return texts.map((ids) => ids.concat(Array<number>(length - ids.length).fill(filler)));
}

function fillerOf(settings: Settings, { tokenizer }: Reader): number {
  const [endId] = [settings.eos_token_id].flat();
  const padId = settings.pad_token_id ?? tokenizer.facts.ownPadId;
  if (settings.num_beams === 1) return padId ?? endId ?? -1;
  // Python's beam search takes a pad id of 0 for none, and pads with -1 where no token ends a text.
  return endId === undefined ? -1 : padId || endId;
}
