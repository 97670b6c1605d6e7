// From a request's finished sequences to the answer that its pipeline gives.

import type { Reader, Request } from './read-request.js';

/** What the text of a request's input begins with: a causal model's prompt, or nothing. */
export function echoOf({ prompts, settings }: Request, { isCausal }: Reader, index = 0): string {
  return isCausal && (settings.return_full_text ?? !settings.stream) ? (prompts[index] ?? '') : '';
}

/** For a request that does not stream, once all its sequences have ended. */
export async function answerOf(request: Request, reader: Reader): Promise<unknown> {
  const { completions, settings, isList } = request;
  const answers = await Promise.all(
    completions.map(async (completion, index) =>
      settings.return_tensors
        ? { generated_token_ids: Int32Array.from(completion.ids) }
        : { generated_text: `${echoOf(request, reader, index)}${await completion.text()}` },
    ),
  );
  // The two pipelines differ in how they answer a list.
  return reader.isCausal && isList ? answers.map((answer) => [answer]) : answers;
}
