// t5-small, the sentences that it translates, and CTranslate2 as a library.

import { parsed } from './agreement.js';
import type { Deck } from './deck.js';
import { askAll, forTokens, tokensOf, type Ask } from './generators.js';
import { checkpointOf } from './models.js';
import {
  ctranslate2Choices,
  CTRANSLATE2,
  ctranslate2Library,
  ctranslate2ModelOf,
} from './peer-files.js';
import { Server } from './servers.js';
import { threads } from './setup.js';
import { bestSettings } from './trial.js';

export const T5 = 'google-t5/t5-small';
export const CLIENTS = 8;
const [SENTENCES, MOST_TOKENS] = [32, 128];

/** The new tokens of each translation, and how many came in a second. */
interface Translations {
  tokens: number[][];
  rate: number;
}

export function sentencesFrom(deck: Deck): string[] {
  return Array.from({ length: SENTENCES }, () => `translate English to German: ${deck.next()}`);
}

export function asksFor(texts: string[], beams: number): Ask[] {
  const parameters = { max_new_tokens: MOST_TOKENS, num_beams: beams, do_sample: false };
  return texts.map((inputs) => ({ inputs, parameters }));
}

export function afterStart(tokens: number[]): number[] {
  return tokens.slice(1);
}

export async function translations(
  frontend: Server,
  name: string,
  texts: string[],
  beams: number,
): Promise<Translations> {
  const outcome = await askAll(frontend, name, asksFor(texts, beams).map(forTokens), CLIENTS);
  const tokens = tokensOf(outcome).map(afterStart);
  return { tokens, rate: (outcome.perSecond * tokens.flat().length) / texts.length };
}

export async function theirTranslations(
  peer: Server,
  texts: string[],
  beams: number,
): Promise<Translations> {
  const { answers } = await askAll(peer, '', [peerBody(texts, beams)], 1);
  const [answer] = parsed<{ tokens: number[][]; seconds: number }>(answers);
  const { tokens = [], seconds = NaN } = answer ?? {};
  return { tokens, rate: tokens.flat().length / seconds };
}

/** With the settings that translate this sample fastest. */
export async function bestTranslator(
  work: string,
  type: 'float32' | 'int8',
  sample: string[],
  beams: number,
): Promise<{ peer: Server; settings: string }> {
  const start = (settings: string): Promise<Server> => {
    const files = [ctranslate2Library(), ctranslate2ModelOf(T5), checkpointOf(T5)];
    // Enough for each of its threads to have run.
    const texts = new Array<string>(CLIENTS * threads).fill('translate English to German: Hello.');
    const args = [...files, `type=${type}`, ...settings.split(' ')];
    return Server.script('translate_ctranslate2.py', args, '/', JSON.stringify(peerBody(texts, 1)));
  };
  const choices = [...ctranslate2Choices(), ['sorted=yes', 'sorted=no']];
  const settings = await bestSettings(
    `CTranslate2 ${CTRANSLATE2} ${type}, ${work}`,
    choices,
    async (own) => {
      const candidate = await start(own);
      const { rate } = await theirTranslations(candidate, sample, beams);
      candidate.stop();
      return rate;
    },
  );
  return { peer: await start(settings), settings };
}

function peerBody(texts: string[], beams: number): object {
  return { texts, batch_size: CLIENTS, beam_size: beams, max_decoding_length: MOST_TOKENS };
}
