// What `optimize` makes of two generators, over HTTP, beside the 8-bit forms of other engines.

import { Deck } from '../deck.js';
import {
  askAll,
  continuing,
  forTokens,
  frontendFor,
  packGenerator,
  tokenRate,
  tokensOf,
  type Ask,
} from '../generators.js';
import { LlamaServer } from '../llama-server.js';
import { checkpointOf, exported } from '../models.js';
import { optimized } from '../optimized.js';
import { race, type Findings, type Row } from '../race.js';
import { SMOL, workloadsFrom } from '../smol.js';
import {
  bestTranslator,
  CLIENTS,
  sentencesFrom,
  T5,
  theirTranslations,
  translations,
} from '../translation.js';

const [JUDGED_PROMPTS, JUDGED_TOKENS, JUDGED_DEALS] = [192, 24, 8];
const TARGETS: Record<number, number> = { 1: 0.9, 8: 1.1 };

export async function int8Generation(): Promise<Findings> {
  const parts = [await translating(), await continuingTexts()];
  return {
    rows: parts.flatMap(({ rows }) => rows),
    notes: [parts.flatMap(({ notes }) => notes).join('\n')],
  };
}

/** Each text counts up to its first token that is not float32's. */
function agreementOf(texts: number[][], right: number[][]): string {
  let [same, of] = [0, 0];
  right.forEach((tokens, text) => {
    const parting = tokens.findIndex((token, at) => token !== texts[text]?.[at]);
    same += parting < 0 ? tokens.length : parting;
    of += parting < 0 ? tokens.length : parting + 1;
  });
  return `${((100 * same) / of).toFixed(1)}% of ${of.toLocaleString('en')}`;
}

async function translating(): Promise<Findings> {
  const [checkpoint, deck] = [checkpointOf(T5), new Deck()];
  const dir = exported('t5', checkpoint);
  const { out, chosen } = optimized('t5', dir);
  const frontend = await frontendFor(packGenerator('t5', dir), packGenerator('t5_optimized', out));
  const work = `t5-small, ${CLIENTS} clients`;
  const { peer, settings } = await bestTranslator(work, 'int8', sentencesFrom(deck), 1);

  const judged = Array.from({ length: JUDGED_DEALS }, () => sentencesFrom(deck)).flat();
  const right = (await translations(frontend, 't5', judged, 1)).tokens;
  const ours = agreementOf((await translations(frontend, 't5_optimized', judged, 1)).tokens, right);
  const theirs = agreementOf((await theirTranslations(peer, judged, 1)).tokens, right);
  const turns: string[][] = [];
  const textsOf = (round: number): string[] => (turns[round] ??= sentencesFrom(deck));
  const rates = await race(`${work}, int8`, {
    ours: async (round) => (await translations(frontend, 't5_optimized', textsOf(round), 1)).rate,
    theirs: async (round) => (await theirTranslations(peer, textsOf(round), 1)).rate,
  });
  [peer, frontend].forEach((server) => server.stop());
  const against = `CTranslate2, int8, as a library on batches of ${CLIENTS}`;
  return {
    rows: [{ work, unit: 'tokens/s', better: 'more', against, target: 1, ...rates }],
    notes: [
      `- **t5-small.** \`optimize\` chose ${chosen}. Its next token is float32's in ${ours} steps. CTranslate2's is in ${theirs}, with \`${settings}\`.`,
    ],
  };
}

async function continuingTexts(): Promise<Findings> {
  const deck = new Deck();
  const dir = exported('smol', checkpointOf(SMOL));
  const { out, chosen } = optimized('smol', dir);
  const frontend = await frontendFor(
    packGenerator('smol', dir),
    packGenerator('smol_optimized', out),
  );
  const judged = Array.from({ length: JUDGED_PROMPTS }, () =>
    continuing(deck.next(), JUDGED_TOKENS),
  );
  const newTokensOf = async (name: string): Promise<number[][]> =>
    tokensOf(await askAll(frontend, name, judged.map(forTokens), CLIENTS)).map((all) =>
      all.slice(-JUDGED_TOKENS),
    );
  const right = await newTokensOf('smol');
  const notes = [
    `- **SmolLM2.** \`optimize\` chose ${chosen}. Its next token is float32's in ${agreementOf(await newTokensOf('smol_optimized'), right)} steps.`,
  ];

  const rows: Row[] = [];
  for (const each of workloadsFrom(deck).filter(({ prompts }) => prompts === 'short')) {
    const { work, clients, deal } = each;
    const peer = await LlamaServer.bestFor(
      { ...each, work: `${work}, Q8_0`, weights: 'q8_0' },
      deal(),
    );
    await peer.answer(deal());
    const turns: Ask[][] = [];
    const asksOf = (round: number): Ask[] => (turns[round] ??= deal());
    const rates = await race(`SmolLM2, ${work}, int8`, {
      ours: async (round) =>
        tokenRate(asksOf(round), await askAll(frontend, 'smol_optimized', asksOf(round), clients)),
      theirs: async (round) => (await peer.answer(asksOf(round))).rate,
    });
    const agreement =
      clients > 1
        ? `, and its next token is float32's in ${agreementOf((await peer.answer(judged)).tokens, right)} steps`
        : '';
    notes.push(`  For ${clients} client(s), llama-server has \`${peer.settings}\`${agreement}.`);
    peer.server.stop();
    rows.push({
      work: `SmolLM2, ${work}`,
      unit: 'tokens/s',
      better: 'more',
      against: 'llama-server, Q8_0',
      target: TARGETS[clients],
      ...rates,
    });
  }
  frontend.stop();
  return { rows, notes };
}
