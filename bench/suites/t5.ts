// t5-small over HTTP, beside CTranslate2 as a library.

import { readFileSync } from 'node:fs';
import { checkBeginnings, checkSame, parsed } from '../agreement.js';
import { Deck } from '../deck.js';
import {
  askAll,
  forTokens,
  frontendFor,
  packGenerator,
  pythonTokens,
  tokensOf,
  type Ask,
} from '../generators.js';
import { checkpointOf, exported } from '../models.js';
import { CTRANSLATE2, ctranslate2Library, ctranslate2ModelOf } from '../peer-files.js';
import { race, type Findings, type Row } from '../race.js';
import { Server } from '../servers.js';
import { threads } from '../setup.js';
import { bestSettings, type Choices } from '../trial.js';

const [ID, NAME] = ['google-t5/t5-small', 't5'];
const [SENTENCES, CLIENTS, CHECKED, MOST_TOKENS] = [32, 8, 8, 128];
const SEARCHES = [
  { search: 'greedy', beams: 1, target: 1.1 },
  { search: '4 beams', beams: 4, target: 1 },
];
const choices = (): Choices => [
  [`inter_threads=${threads} intra_threads=1`, `inter_threads=1 intra_threads=${threads}`],
  // Without MKL it uses oneDNN.
  ['CT2_USE_MKL=0', 'CT2_USE_MKL=1 CT2_PACKED_GEMM=0', 'CT2_USE_MKL=1 CT2_PACKED_GEMM=1'],
  ['sorted=yes', 'sorted=no'],
  // Its own kernels stop at AVX2 unless they are told.
  readFileSync('/proc/cpuinfo', 'utf8').includes('avx512bw')
    ? ['', 'CT2_FORCE_CPU_ISA=AVX512']
    : [],
];

/** The new tokens of each translation, and how many came in a second. */
interface Translations {
  tokens: number[][];
  rate: number;
}

export async function t5(): Promise<Findings> {
  const [checkpoint, deck] = [checkpointOf(ID), new Deck()];
  const deal = (): string[] =>
    Array.from({ length: SENTENCES }, () => `translate English to German: ${deck.next()}`);
  // These are dealt first, so that Python's answers hold for any number of rounds.
  const cases = SEARCHES.map((search) => ({ ...search, warmUp: deal() }));
  const checked = cases.flatMap(({ warmUp, beams }) => asksFor(warmUp.slice(0, CHECKED), beams));
  const expected = (await pythonTokens(checkpoint, checked)).map(afterStart);
  const frontend = await frontendFor(packGenerator(NAME, exported(NAME, checkpoint)));

  const rows: Row[] = [];
  const table = ["| Search | CTranslate2's fastest settings |", '| --- | --- |'];
  for (const { search, beams, target, warmUp } of cases) {
    const work = `t5-small, ${CLIENTS} clients, ${search}`;
    const best = await bestSettings(
      `CTranslate2 ${CTRANSLATE2}, ${work}`,
      choices(),
      async (settings) => {
        const candidate = await startPeer(checkpoint, settings);
        const { rate } = await theirs(candidate, warmUp, beams);
        candidate.stop();
        return rate;
      },
    );
    const peer = await startPeer(checkpoint, best);
    const tokens = expected.splice(0, CHECKED);
    checkSame(work, (await ours(frontend, warmUp, beams)).tokens.slice(0, CHECKED), tokens);
    checkBeginnings(`CTranslate2, ${search}`, (await theirs(peer, warmUp, beams)).tokens, tokens);

    const turns: string[][] = [];
    const textsOf = (round: number): string[] => (turns[round] ??= deal());
    const rates = await race(work, {
      ours: async (round) => (await ours(frontend, textsOf(round), beams)).rate,
      theirs: async (round) => (await theirs(peer, textsOf(round), beams)).rate,
    });
    peer.stop();
    const against = `CTranslate2, float32, as a library on batches of ${CLIENTS}`;
    rows.push({ work, unit: 'tokens/s', better: 'more', against, target, ...rates });
    table.push(`| ${search} | \`${best}\` |`);
  }
  frontend.stop();
  return { rows, notes: [table.join('\n')] };
}

function asksFor(texts: string[], beams: number): Ask[] {
  const parameters = { max_new_tokens: MOST_TOKENS, num_beams: beams, do_sample: false };
  return texts.map((inputs) => ({ inputs, parameters }));
}

function afterStart(tokens: number[]): number[] {
  return tokens.slice(1);
}

async function ours(frontend: Server, texts: string[], beams: number): Promise<Translations> {
  const outcome = await askAll(frontend, NAME, asksFor(texts, beams).map(forTokens), CLIENTS);
  const tokens = tokensOf(outcome).map(afterStart);
  return { tokens, rate: (outcome.perSecond * tokens.flat().length) / texts.length };
}

async function theirs(peer: Server, texts: string[], beams: number): Promise<Translations> {
  const { answers } = await askAll(peer, '', [peerBody(texts, beams)], 1);
  const [answer] = parsed<{ tokens: number[][]; seconds: number }>(answers);
  const { tokens = [], seconds = NaN } = answer ?? {};
  return { tokens, rate: tokens.flat().length / seconds };
}

function startPeer(checkpoint: string, settings: string): Promise<Server> {
  const args = [ctranslate2Library(), ctranslate2ModelOf(ID), checkpoint, ...settings.split(' ')];
  // Enough for each of its threads to have run.
  const texts = new Array<string>(CLIENTS * threads).fill('translate English to German: Hello.');
  return Server.script('translate_ctranslate2.py', args, '/', JSON.stringify(peerBody(texts, 1)));
}

function peerBody(texts: string[], beams: number): object {
  return { texts, batch_size: CLIENTS, beam_size: beams, max_decoding_length: MOST_TOKENS };
}
