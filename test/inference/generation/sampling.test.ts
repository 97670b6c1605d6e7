import { expect, test } from 'vitest';
import { candidatesFor } from '../../../src/inference/generation/sampling.js';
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
