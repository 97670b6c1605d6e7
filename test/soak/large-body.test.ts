import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fixtureModel } from '../support/files.js';
import { rest, serve } from '../support/worker.js';

const MB = 1e6;
const BODIES = {
  bytes: (size) => rest(Buffer.alloc(size, 1), { 'x-case': 'echo' }),
  JSON: (size) =>
    rest(Array(Math.floor(size / 100)).fill({ text: 'x'.repeat(80), n: 0.5 }), {
      'x-case': 'echo',
    }),
};

/** The median, over fresh workers, of one echo's time and of what it adds to the peak memory. */
async function cost(request) {
  const runs = [];
  for (let run = 0; run < 7; run++) {
    const worker = await serve(fixtureModel('probe.ts', { node: { maxResponseSize: 200 * MB } }));
    const megabytes = (field) =>
      Number(
        new RegExp(`${field}:\\s*(\\d+)`).exec(
          readFileSync(`/proc/${worker.process.pid}/status`, 'utf8'),
        )[1],
      ) / 1024;
    await worker.one(rest('warm'));
    const [before, start] = [megabytes('VmRSS'), performance.now()];
    expect((await worker.one(request)).body.length).toBeGreaterThanOrEqual(
      request.parameters[0].value.length,
    );
    runs.push({ ms: performance.now() - start, mb: megabytes('VmHWM') - before });
    await worker.process.kill();
  }
  const median = (key) => Math.round(runs.map((run) => run[key]).sort((a, b) => a - b)[3]);
  return { ms: median('ms'), mb: median('mb') };
}

test.each(Object.keys(BODIES))(
  '60 MB of %s cost at most about ten times what 6 MB do',
  async (kind) => {
    const [small, large] = [await cost(BODIES[kind](6 * MB)), await cost(BODIES[kind](60 * MB))];
    process.stdout.write(
      `${kind}: 6 MB ${JSON.stringify(small)}, 60 MB ${JSON.stringify(large)}\n`,
    );
    expect(large.ms / small.ms).toBeLessThan(12);
    expect(large.mb / small.mb).toBeLessThan(12);
  },
);
