import fc from 'fast-check';

/**
 * `npm test` repeats one seed. `npm run fuzz` sets FUZZ_RUNS, and takes a new seed unless FUZZ_SEED is set.
 * @param share Of the usual number of runs, for a property whose runs are slow.
 */
export function checkProperty(property, share = 1) {
  const { FUZZ_RUNS: runs, FUZZ_SEED: seed } = process.env;
  return fc.assert(property, {
    numRuns: Math.ceil(share * Number(runs ?? 200)),
    ...(seed || !runs ? { seed: Number(seed ?? 20) } : {}),
  });
}
