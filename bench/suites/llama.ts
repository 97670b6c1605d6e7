// SmolLM2 over HTTP, beside llama.cpp's server.

import { join } from 'node:path';
import { Tokenizer } from 'tokenizers';
import { checkBeginnings, checkSame } from '../agreement.js';
import { Deck } from '../deck.js';
import {
  askAll,
  forTokens,
  frontendFor,
  packGenerator,
  pythonTokens,
  tokenRate,
  tokensOf,
  type Ask,
} from '../generators.js';
import { LlamaServer } from '../llama-server.js';
import { checkpointOf, exported, type Model } from '../models.js';
import { column, race, type Findings, type Row } from '../race.js';
import { Server, type Frontend } from '../servers.js';
import { BASELINE } from '../setup.js';
import { SMOL, workloadsFrom, type Workload } from '../smol.js';
import { gapWhileJoining } from '../stream-gap.js';
import { peakMegabytes } from '../worker.js';

const NAME = 'smol';
/** How many answers of each kind of work are compared with Python's. */
const CHECKED = 3;
const JOINING_TOKENS = 2000;

/** A kind of work, with the requests that come before the timed ones. */
type Case = Workload & { warmUp: Ask[] };

export async function llama(): Promise<Findings> {
  const [checkpoint, deck] = [checkpointOf(SMOL), new Deck()];
  // These are dealt first, so that Python's answers hold for any number of rounds.
  const cases = workloadsFrom(deck).map((workload) => ({ ...workload, warmUp: workload.deal() }));
  const checked = cases.flatMap(({ warmUp }) => warmUp.slice(0, CHECKED));
  const expected = await pythonTokens(checkpoint, checked);
  const model = packGenerator(NAME, exported(NAME, checkpoint));
  const frontend = await frontendFor(model);

  const [rows, settings, peaks] = [new Array<Row>(), new Array<string>(), new Array<number>()];
  let forLong: string | undefined;
  for (const each of cases) {
    const peer = await LlamaServer.bestFor(each, each.warmUp, forLong);
    if (each.prompts === 'long') forLong = peer.settings;
    rows.push(await speedOf(each, frontend, peer, expected.splice(0, CHECKED)));
    settings.push(`| ${each.work} | \`${peer.settings}\` |`);
    if (each.weights === 'f16') peaks.push(peakMegabytes(peer.server.pid));
    peer.server.stop();
  }
  const memory: Row = {
    work: 'SmolLM2, peak memory over those rows',
    unit: 'MB',
    better: 'less',
    ours: [await peakOf(frontend, model)],
    against: 'llama-server, F16',
    theirs: [Math.max(...peaks)],
  };
  const gap = await longestGap(frontend, deck, checkpoint);
  frontend.stop();

  rows.push(memory);
  if (BASELINE) {
    const theirs = [await baselinePeak(BASELINE, checkpoint, cases)];
    rows.push({ ...memory, against: "The baseline, on Optimum's graph", theirs, target: 2 });
  }
  const head = ["| Work | llama-server's fastest settings |", '| --- | --- |'];
  return { rows: [...rows, gap], notes: [[...head, ...settings].join('\n')] };
}

async function speedOf(
  { work, clients, prompts, weights, target, deal, warmUp }: Case,
  frontend: Server,
  peer: LlamaServer,
  expected: number[][],
): Promise<Row> {
  // So that the answers that are checked come from the kept prefix.
  if (prompts === 'seen') await askAll(frontend, NAME, deal().slice(0, 1), 1);
  const tokens = tokensOf(await askAll(frontend, NAME, warmUp.map(forTokens), clients));
  checkSame(work, tokens.slice(0, CHECKED), expected);
  const added = expected.map((all, at) => all.slice(-(warmUp[at]?.parameters.max_new_tokens ?? 0)));
  checkBeginnings(`llama-server, ${work}`, (await peer.answer(warmUp)).tokens, added);

  const turns: Ask[][] = [];
  const asksOf = (round: number): Ask[] => (turns[round] ??= deal());
  const rates = await race(`SmolLM2, ${work}`, {
    ours: async (round) =>
      tokenRate(asksOf(round), await askAll(frontend, NAME, asksOf(round), clients)),
    theirs: async (round) => (await peer.answer(asksOf(round))).rate,
  });
  const against = `llama-server, ${weights.toUpperCase()}`;
  return { work: `SmolLM2, ${work}`, unit: 'tokens/s', better: 'more', against, target, ...rates };
}

async function longestGap(frontend: Server, deck: Deck, checkpoint: string): Promise<Row> {
  const tokenizer = Tokenizer.fromFile(join(checkpoint, 'tokenizer.json'));
  const { turns } = await race('SmolLM2, a long prompt joins', {
    turns: async () => {
      const ids = (await tokenizer.encode(deck.passage(JOINING_TOKENS))).getIds();
      const long = await tokenizer.decode(ids.slice(0, JOINING_TOKENS), false);
      return gapWhileJoining(frontend, NAME, { short: deck.next(), long });
    },
  });
  return {
    work: 'SmolLM2, longest gap in a stream while a 2,000-token prompt joins',
    unit: 'ms',
    better: 'less',
    ours: column(turns, 'gap'),
    against: "That prompt's whole time",
    theirs: column(turns, 'whole'),
    target: 5,
  };
}

/** It does each kind of work once. */
async function baselinePeak(cli: string, checkpoint: string, cases: Case[]): Promise<number> {
  const dir = exported(`${NAME}-optimum`, checkpoint, '--graph', 'optimum');
  const model = packGenerator(`${NAME}_baseline`, dir, {}, cli);
  const frontend = await Server.frontend('tuned', [model], cli);
  for (const { work, warmUp, clients } of cases) {
    const rate = tokenRate(warmUp, await askAll(frontend, model.name, warmUp, clients));
    console.error(`The baseline, ${work}: ${rate.toFixed(1)} tokens/s`);
  }
  const peak = await peakOf(frontend, model);
  frontend.stop();
  return peak;
}

async function peakOf(frontend: Server & Frontend, model: Model): Promise<number> {
  const [worker] = await frontend.awake(() => frontend.workersOf(model));
  return peakMegabytes(worker?.pid);
}
