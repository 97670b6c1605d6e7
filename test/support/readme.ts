import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from './files.js';

/** The README's shell block that holds this text. */
export function shellBlock(text) {
  const blocks = [
    ...readFileSync(join(ROOT, 'README.md'), 'utf8').matchAll(/```sh\n(.*?)```/gs),
  ].map(([, block]) => block);
  const block = blocks.find((candidate) => candidate.includes(text));
  if (!block) throw new Error(`The README has no block with "${text}"`);
  return block;
}
