import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { outputOf } from './command.js';
import { ROOT } from './files.js';
import { withNumbersWithin } from './numbers.js';

export const ADDRESS = 'http://127.0.0.1:8080';

/** A page's fenced blocks, in order. */
export function blocksOf(page = 'README.md') {
  const blocks = readFileSync(join(ROOT, page), 'utf8').matchAll(/^```(\w+)\n(.*?)^```/gms);
  return Array.from(blocks, ([, language, text]) => ({ language, text }));
}

function blocksFrom(text, page) {
  const blocks = blocksOf(page);
  const at = blocks.findIndex((block) => block.language === 'sh' && block.text.includes(text));
  if (at < 0) throw new Error(`${page} has no shell block with "${text}"`);
  return blocks.slice(at);
}

/** The page's first shell block that holds this text. */
export const shellBlock = (text, page = 'README.md') => blocksFrom(text, page)[0].text;

/** What matches the JSON shown under that block, whose numbers are rounded to three places or more. */
export function answerUnder(text, page = 'README.md') {
  const [, next] = blocksFrom(text, page);
  if (next?.language !== 'json') throw new Error(`${page} shows no answer under "${text}"`);
  return withNumbersWithin(0.0005, JSON.parse(next.text));
}

/** The JSON object among what a script printed. */
export const answerIn = (output) => JSON.parse(/^\{.*\}/ms.exec(output)?.[0] ?? output);

/** Runs lines that start and stop `torchserve`, on the free ports of a `frontendFolder`. */
export async function runWithTorchServe(script, frontend, { cwd, env }) {
  const options = {
    cwd,
    env: { ...env, ...frontend.env, TS_CONFIG_FILE: join(frontend.dir, 'config.properties') },
  };
  // A line that fails must not leave the server running.
  const guarded = `trap 'torchserve --stop >&2' EXIT\n${script}`;
  return outputOf('sh', ['-ec', guarded.replaceAll(ADDRESS, frontend.inference)], options);
}
