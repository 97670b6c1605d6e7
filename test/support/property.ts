import fc from 'fast-check';

/** `npm test` repeats one seed. `npm run fuzz` sets FUZZ_RUNS, and takes a new seed unless FUZZ_SEED is set. */
export function checkProperty(property) {
  const { FUZZ_RUNS: runs, FUZZ_SEED: seed } = process.env;
  return fc.assert(property, {
    numRuns: Number(runs ?? 200),
    ...(seed || !runs ? { seed: Number(seed ?? 20) } : {}),
  });
}
