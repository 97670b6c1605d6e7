// What prompt-lookup speculation gains where the answer repeats the prompt, and costs where it does not.

import { join } from 'node:path';
import { checkSame, parsed } from '../agreement.js';
import { Deck } from '../deck.js';
import {
  askAll,
  continuing,
  forTokens,
  frontendFor,
  packGenerator,
  pythonTokens,
  tokenRate,
  tokensOf,
  type Ask,
} from '../generators.js';
import { checkpointOf, exported } from '../models.js';
import { column, race, type Findings, type Row } from '../race.js';
import { outputOf, PEERS, python } from '../setup.js';

const ID = 'EleutherAI/pythia-410m';

export async function speculation(): Promise<Findings> {
  const checkpoint = checkpointOf(ID);
  const listed = outputOf(python.executable, '-B', join(PEERS, 'library_functions.py'));
  const [functions, sentences] = [new Deck(JSON.parse(listed) as string[]), new Deck()];
  const cases = [
    {
      text: 'code that repeats its prompt',
      count: 1,
      target: 1.8,
      next: () => continuing(toCopy(functions.next()), 96),
    },
    // Short answers, since a greedy one soon begins to repeat itself.
    {
      text: 'other text',
      count: 2,
      target: 0.95,
      next: () => continuing(sentences.passage(50), 32),
    },
  ].map((each) => ({ ...each, warmUp: each.next() }));
  const expected = await pythonTokens(
    checkpoint,
    cases.map(({ warmUp }) => warmUp),
  );
  const dir = exported('pythia', checkpoint);
  const frontend = await frontendFor(
    packGenerator('speculating', dir),
    packGenerator('plain', dir, { speculation: false }),
  );

  const rows: Row[] = [];
  for (const [at, { text, count, target, next, warmUp }] of cases.entries()) {
    const work = `pythia-410m, 1 client, ${text}`;
    const tokens = tokensOf(await askAll(frontend, 'speculating', [forTokens(warmUp)], 1));
    checkSame(work, tokens, [expected[at]]);
    await askAll(frontend, 'plain', [continuing(warmUp.inputs, 8)], 1);

    const turns: Ask[][] = [];
    const trial = (name: string) => async (round: number) => {
      const asks = (turns[round] ??= Array.from({ length: count }, next));
      const outcome = await askAll(frontend, name, asks, 1);
      return { rate: tokenRate(asks, outcome), answers: parsed(outcome.answers) };
    };
    const { ours, theirs } = await race(work, {
      ours: trial('speculating'),
      theirs: trial('plain'),
    });
    checkSame(
      work,
      ours.flatMap(({ answers }) => answers),
      theirs.flatMap(({ answers }) => answers),
    );
    rows.push({
      work,
      unit: 'tokens/s',
      better: 'more',
      ours: column(ours, 'rate'),
      against: 'This worker with `speculation: false`',
      theirs: column(theirs, 'rate'),
      target,
    });
  }
  frontend.stop();
  return { rows };
}

/** A function, and then the beginning of another version of it. */
function toCopy(source: string): string {
  const name = /def (\w+)/.exec(source)?.[1];
  return `${source}\n\n\n# The same function, under a new name.\ndef ${name}_v2(`;
}
