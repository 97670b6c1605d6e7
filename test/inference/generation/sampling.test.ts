import { describe, expect, test } from 'vitest';
import { candidatesFor, chooseToken } from '../../../src/inference/generation/sampling.js';
import { readFixture } from '../../support/files.js';

const { scores, filters } = readFixture('generation-settings.json');

test.each<{ settings: object; chances: object }>(filters)(
  "$settings leaves Transformers' chances",
  ({ settings, chances }) => {
    const row = Float32Array.from(scores, (score: number) => score ?? -Infinity);
    const kept = candidatesFor(row, { temperature: 1, top_k: 50, top_p: 1, ...settings } as never);
    expect(Object.fromEntries(kept.map(({ id, chance }) => [id, chance]))).toEqual(
      Object.fromEntries(
        Object.entries(chances).map(([id, chance]) => [id, expect.closeTo(chance, 5)]),
      ),
    );
  },
);

describe('on a large vocabulary', () => {
  const { size, draws, cases } = readFixture('sampling.json');
  let state = 1;
  const next = () => (state = (state * 48271) % 2147483647);
  const row = Float32Array.from({ length: size }, (_, id) => {
    const total = next() + next() + next() + next();
    return id % 97 === 0 ? -Infinity : total / 2 ** 29;
  });
  const sampling = (settings) => ({
    do_sample: true,
    temperature: 1,
    top_k: 0,
    top_p: 1,
    ...settings,
  });

  test.each<Record<string, never>>(cases)(
    '$settings keeps what Transformers does, and at least $minKept',
    ({ settings, minKept, count, ends }) => {
      const kept = candidatesFor(row, sampling(settings), minKept);
      expect([kept.length, kept[0], kept.at(-1)]).toEqual([
        count,
        ...ends.map(({ id, chance }) => ({ id, chance: expect.closeTo(chance, 10) })),
      ]);
    },
  );

  test.each<Record<string, never>>(cases.filter(({ minKept }) => minKept === 1))(
    '$settings draws in falling order of chance',
    ({ settings, drawn }) => {
      expect(draws.map((draw) => chooseToken(row, sampling(settings), () => draw))).toEqual(drawn);
    },
  );

  test.each([NaN, Infinity])('nothing is drawn beside a score of %s', (score) => {
    for (const k of [0, 50])
      expect(
        chooseToken(row.with(30_000, score), sampling({ top_k: k }), Math.random),
      ).toBeUndefined();
  });
});
