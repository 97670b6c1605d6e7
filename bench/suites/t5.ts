// t5-small over HTTP, beside CTranslate2 as a library.

import { checkBeginnings, checkSame } from '../agreement.js';
import { Deck } from '../deck.js';
import { frontendFor, packGenerator, pythonTokens } from '../generators.js';
import { checkpointOf, exported } from '../models.js';
import { race, type Findings, type Row } from '../race.js';
import {
  afterStart,
  asksFor,
  bestTranslator,
  CLIENTS,
  sentencesFrom,
  T5,
  theirTranslations,
  translations,
} from '../translation.js';

const NAME = 't5';
const CHECKED = 8;
const SEARCHES = [
  { search: 'greedy', beams: 1, target: 1.1 },
  { search: '4 beams', beams: 4, target: 1 },
];

export async function t5(): Promise<Findings> {
  const [checkpoint, deck] = [checkpointOf(T5), new Deck()];
  // These are dealt first, so that Python's answers hold for any number of rounds.
  const cases = SEARCHES.map((search) => ({ ...search, warmUp: sentencesFrom(deck) }));
  const checked = cases.flatMap(({ warmUp, beams }) => asksFor(warmUp.slice(0, CHECKED), beams));
  const expected = (await pythonTokens(checkpoint, checked)).map(afterStart);
  const frontend = await frontendFor(packGenerator(NAME, exported(NAME, checkpoint)));

  const rows: Row[] = [];
  const table = ["| Search | CTranslate2's fastest settings |", '| --- | --- |'];
  for (const { search, beams, target, warmUp } of cases) {
    const work = `t5-small, ${CLIENTS} clients, ${search}`;
    const { peer, settings } = await bestTranslator(work, 'float32', warmUp, beams);
    const tokens = expected.splice(0, CHECKED);
    checkSame(
      work,
      (await translations(frontend, NAME, warmUp, beams)).tokens.slice(0, CHECKED),
      tokens,
    );
    checkBeginnings(
      `CTranslate2, ${search}`,
      (await theirTranslations(peer, warmUp, beams)).tokens,
      tokens,
    );

    const turns: string[][] = [];
    const textsOf = (round: number): string[] => (turns[round] ??= sentencesFrom(deck));
    const rates = await race(work, {
      ours: async (round) => (await translations(frontend, NAME, textsOf(round), beams)).rate,
      theirs: async (round) => (await theirTranslations(peer, textsOf(round), beams)).rate,
    });
    peer.stop();
    const against = `CTranslate2, float32, as a library on batches of ${CLIENTS}`;
    rows.push({ work, unit: 'tokens/s', better: 'more', against, target, ...rates });
    table.push(`| ${search} | \`${settings}\` |`);
  }
  frontend.stop();
  return { rows, notes: [table.join('\n')] };
}
