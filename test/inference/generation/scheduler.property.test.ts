// The real scheduler, cache and shelving, around a made-up model whose next token is a hash of all that
// it finds in the cache for a text. So a token that is lost, stale or another text's changes the answer.

import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Cache } from '../../../src/inference/generation/cache/cache.js';
import { pathTo } from '../../../src/inference/generation/cache/token-store.js';
import { reshelve } from '../../../src/inference/generation/runners/shelving.js';
import { Scheduler } from '../../../src/inference/generation/scheduler.js';
import { checkProperty } from '../../support/property.js';

const WIDTHS = [4, 8];
const TOKEN_BYTES = 12;
const POISON = 666;
const hashOf = (ids) => ids.reduce((hash, id) => (Math.imul(hash, 31) + id + 7) >>> 0, 1) >>> 3;
const planesFor = (ids) =>
  [Uint32Array.from(ids), Uint32Array.from(ids.flatMap((id) => [id, id]))].map(
    ({ buffer }) => new Uint8Array(buffer),
  );

function cachedIds(store, head) {
  const [keys, values] = [0, 1].map((plane) => new Uint32Array(store.planes.bufferOf(plane)));
  return pathTo(head).map(({ slot }) => (keys[slot] === values[2 * slot + 1] ? keys[slot] : NaN));
}

function madeUpRunner({ hasEncoder, chunk, pass }, onRun: (feeds) => void = () => {}) {
  const encoder = {
    plan: (sources) => (sources.length > 0 ? [sources] : []),
    async run(sources) {
      for (const { seat, prompt } of sources)
        [seat.source] = seat.shelf.source.append([{ ids: prompt.ids }], planesFor(prompt.ids));
    },
  };
  const decoder = {
    plan(feeds, cache) {
      reshelve(feeds, cache, pass);
      return [...cache.shelves]
        .map((shelf) => feeds.filter(({ seat }) => seat.shelf === shelf))
        .filter(({ length }) => length > 0);
    },
    async run(feeds) {
      if (feeds.some(({ ids }) => ids.flat().includes(POISON))) throw new Error('poisoned');
      const scores = feeds.map(({ seat, ids, wanted }) => {
        const { own, source } = seat.shelf;
        own.closeGaps();
        const texts = ids.map((fed, row) => ({ head: seat.rows[row], ids: fed }));
        seat.setRows(own.append(texts, planesFor(ids.flat())));
        return seat.rows.flatMap((head) => {
          const read = [...cachedIds(source, seat.source), ...cachedIds(own, head)];
          return Array.from({ length: wanted }, (_, at) => ({
            logits: Float64Array.of(hashOf(read.slice(0, read.length - wanted + at + 1))),
          }));
        });
      });
      onRun(feeds);
      return scores;
    },
  };
  const layout = { own: WIDTHS, source: hasEncoder ? WIDTHS : [], copies: 1 };
  return {
    layout,
    chunk,
    vocabulary: 100,
    speculates: true,
    encoder: hasEncoder ? encoder : undefined,
    decoder,
  };
}

/** Each new row takes its parent and its token, one of three, from the hashes. */
const choicesFor = (hashes, width) =>
  Array.from({ length: width }, (_, index) => {
    const row = (hashes[index % hashes.length] >> index) % hashes.length;
    return { row, token: (hashes[row] + index) % 3 };
  });

function sequenceFor({ ids, limit, width }, hasEncoder) {
  const start = hasEncoder ? [0] : ids;
  const grown = (rows, choices) => choices.map(({ row, token }) => [...rows[row], token]);
  const sequence = {
    prompt: { ids },
    start,
    limit,
    done: false,
    failure: undefined,
    rows: [[]],
    expected: [[]],
    strategy: {
      width,
      isGreedy: width === 1,
      choose(scores) {
        const hashes = scores.map(({ logits }) => logits[0]);
        const choices = choicesFor(hashes, width);
        sequence.rows = grown(sequence.rows, choices);
        return sequence.rows[0].length === limit ? [] : choices;
      },
    },
  };
  for (let step = 0; step < limit; step++) {
    const before = hasEncoder ? [...ids, ...start] : ids;
    const hashes = sequence.expected.map((row) => hashOf([...before, ...row]));
    sequence.expected = grown(sequence.expected, choicesFor(hashes, width));
  }
  return sequence;
}

const stem = (kind, length) => Array.from({ length }, (_, at) => (at * kind + (at >> 2)) % 3);
const prompts = fc
  .tuple(fc.nat(1), fc.nat(70), fc.array(fc.nat(2), { minLength: 1, maxLength: 8 }), fc.nat(24))
  .map(([kind, length, rest, luck]) => [...stem(kind, length), ...rest, ...(luck ? [] : [POISON])]);
const wishes = fc.record({
  ids: prompts,
  limit: fc.integer({ min: 1, max: 20 }),
  width: fc.constantFrom(1, 1, 1, 3),
});
const requests = fc.record({
  wishes: fc.array(wishes, { minLength: 1, maxLength: 11, size: 'small' }),
  arrives: fc.nat(40),
  staysFor: fc.option(fc.nat(15), { freq: 2 }),
});
const setups = fc.record({
  hasEncoder: fc.boolean(),
  chunk: fc.constantFrom(8, 32, 128),
  pass: fc.constantFrom(20, 300, 1e6),
  // The largest wish comes to 137 tokens.
  budget: fc.integer({ min: 137, max: 700 }).map((tokens) => tokens * TOKEN_BYTES),
  kept: fc.constantFrom(0, 50, 4096),
});

test('with joins, leaves and a tight budget, the budget holds, and all who stay get their own tokens', () =>
  checkProperty(
    fc.asyncProperty(setups, fc.array(requests, { maxLength: 12 }), async (setup, planned) => {
      let peak = 0;
      const runner = madeUpRunner(setup, () => (peak = Math.max(peak, cache.bytes)));
      const cache = new Cache(runner.layout, setup.budget, setup.kept);
      const scheduler = new Scheduler(runner, cache, true);
      const all = planned.map((request) => ({
        ...request,
        sequences: request.wishes.map((wish) => sequenceFor(wish, setup.hasEncoder)),
      }));
      // Even one at a time, and a chunk at a time, they would need no more steps.
      const enough = all
        .flatMap(({ sequences }) => sequences)
        .reduce((sum, { start, limit }) => sum + Math.ceil(start.length / 8) + limit, 41);

      for (let step = 0; step <= 40 || !scheduler.isIdle; step++) {
        if (step > enough) throw new Error('Someone starves');
        for (const { arrives, staysFor, sequences } of all) {
          if (step === arrives) scheduler.add(sequences);
          if (step === arrives + (staysFor ?? NaN)) for (const one of sequences) one.done = true;
        }
        await scheduler.step();
        scheduler.sweep();
        peak = Math.max(peak, cache.bytes);
      }

      expect(peak).toBeLessThanOrEqual(setup.budget);
      expect(cache.shelves.size).toBe(0);
      expect(cache.bytes).toBeLessThanOrEqual(setup.kept * TOKEN_BYTES);
      for (const one of all.flatMap((r) => (r.staysFor === null ? r.sequences : []))) {
        if (one.start.includes(POISON)) expect(one.failure.thrown.message).toBe('poisoned');
        else expect([one.rows, one.failure]).toEqual([one.expected, undefined]);
      }
    }),
  ));

function causal({ tokens = 10_000, kept = 4096, chunk = 32 } = {}) {
  const runs = [];
  const runner = madeUpRunner({ hasEncoder: false, chunk, pass: 2000 }, (feeds) =>
    runs.push(feeds.map(({ ids }) => ids.flat().length)),
  );
  const cache = new Cache(runner.layout, tokens * TOKEN_BYTES, kept);
  const scheduler = new Scheduler(runner, cache, false);
  const add = (ids, limit) => {
    const sequence = sequenceFor({ ids, limit, width: 1 }, false);
    scheduler.add([sequence]);
    return sequence;
  };
  const finish = async () => {
    for (; !scheduler.isIdle; scheduler.sweep()) await scheduler.step();
  };
  const fed = () => runs.flat().reduce((sum, count) => sum + count, 0);
  return { scheduler, runs, add, finish, fed };
}

test('an endless flow of small requests does not starve one that needs the whole budget', async () => {
  const { scheduler, add } = causal({ tokens: 100 });
  add([1], 9);
  const large = add(stem(1, 80), 21);
  for (let step = 0; step < 40; step++) {
    add([2], 9);
    await scheduler.step();
  }
  expect(large.rows).toEqual(large.expected);
});

test('a long prompt is read in chunks, while a running text gets a token at every step', async () => {
  const { scheduler, runs, add } = causal();
  const running = add([1], 50);
  await scheduler.step();
  const long = add(stem(1, 320), 1);
  for (let step = 0; step < 10; step++) await scheduler.step();
  expect([running.rows[0].length, long.done]).toEqual([11, true]);
  expect(Math.max(...runs.flat())).toBe(32);
});

test('a short prompt does not wait for a long one that came first', async () => {
  const { scheduler, add } = causal();
  add(stem(1, 3200), 1);
  await scheduler.step();
  const short = add([1, 2], 1);
  await scheduler.step();
  await scheduler.step();
  expect(short.done).toBe(true);
});

test.each([
  [4096, 100 + 8, 100 + 8 + 1],
  [0, 8 * 101, 9 * 101],
])('with %i tokens kept, eight prompts with one prefix take %i', async (kept, together, later) => {
  const { add, finish, fed } = causal({ kept });
  for (let own = 0; own < 8; own++) add([...stem(1, 100), 10 + own], 1);
  await finish();
  expect(fed()).toBe(together);
  add([...stem(1, 100), 20], 1);
  await finish();
  expect(fed()).toBe(later);
});

test('short texts share a run, and a long one does not join them', async () => {
  const { scheduler, runs, add } = causal({ chunk: 2000 });
  for (let own = 0; own < 8; own++) add([10 + own], 20);
  add(stem(1, 1000), 20);
  for (let step = 0; step < 5; step++) await scheduler.step();
  expect(runs.slice(-2).map(({ length }) => length)).toEqual(expect.arrayContaining([8, 1]));
});
