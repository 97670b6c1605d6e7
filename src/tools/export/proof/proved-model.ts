// The facts that fit a task's samples to a model. They come from our own tokenizer, which is safe:
// if it is wrong, Python reads the same samples otherwise.

import { join } from 'node:path';
import type { ProvedModel } from '../../../../handlers/proofs/proof.js';
import type { Task } from '../../../../handlers/task.js';
import type { ModelConfig } from '../../../formats/model-dir/model-config.js';
import { readJsonObject } from '../../../formats/values/json-file.js';
import { chatTemplateOf } from '../../../inference/generation/chat/template.js';
import { filesIn } from '../../../inference/text/model-files.js';
import { loadTokenizer } from '../../../inference/text/load-tokenizer.js';
import type { Tokenizer } from '../../../inference/text/tokenizer.js';
import { mockContext } from '../../testing/mock-context.js';

const OWN_WORDS = 12;

export async function provedModel(
  dir: string,
  task: Task,
  config: ModelConfig,
): Promise<ProvedModel> {
  const json: ProvedModel['json'] = (name) => readJsonObject(join(dir, name));
  const chats = chatTemplateOf(filesIn(dir)) !== undefined;
  const files = { handler: config.handler ?? {}, json, chats };
  if (task.reads.kind !== 'text')
    return { ...files, maxLength: 0, mask: '', ownWords: '', cut: (text) => Promise.resolve(text) };

  const tokenizer = await loadTokenizer(mockContext({ modelDir: dir, config }));
  const { maxLength, maskId } = tokenizer.facts;
  return {
    ...files,
    maxLength,
    mask: maskId === undefined ? '' : tokenizer.tokenOf(maskId),
    ownWords: await ownWords(tokenizer, Number(json('config.json').vocab_size) || 100),
    async cut(text, tokens) {
      const room = Math.max(tokenizer.roomFor(1, Math.floor(tokens)), 1);
      let points = Array.from(text);
      for (;;) {
        const { length } = (await tokenizer.tokenize(points.join(''))).ids;
        if (length <= room || points.length <= 2) return points.join('');
        points = points.slice(0, Math.max(Math.floor((points.length * room) / length), 2));
      }
    },
  };
}

/** Every third word is in capitals, which a tiny vocabulary would otherwise never meet as words. */
async function ownWords(tokenizer: Tokenizer, vocabulary: number): Promise<string> {
  const ids = Array.from({ length: 2 * OWN_WORDS }, (_, at) =>
    Math.floor(((at + 0.5) * vocabulary) / (2 * OWN_WORDS)),
  );
  const pieces = await Promise.all(ids.map((id) => tokenizer.decode([id])));
  const words = pieces.flatMap((piece) => /[\p{L}\p{N}]+/u.exec(piece) ?? []).slice(-OWN_WORDS);
  return words.map((word, at) => (at % 3 === 2 ? word.toUpperCase() : word)).join(' ') || 'a b C';
}
