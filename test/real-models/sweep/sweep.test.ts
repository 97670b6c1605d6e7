// Exports a tiny checkpoint of each architecture in models.yaml. Each is refused, or then answers
// requests that `export` never saw as Python did when the checkpoint was built.
//
// SWEEP=ci runs the part that CI does, and SWEEP=gpt2,fill-mask those types and tasks.
// With SWEEP_RECORD=1 the outcomes are recorded; otherwise they must be the recorded ones.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { taskNamed } from '../../../src/tools/export/tasks.js';
import { cli } from '../../support/command.js';
import { folderWith } from '../../support/files.js';
import { withNumbersWithin } from '../../support/numbers.js';
import { script } from '../../support/real-models.js';
import { KEPT_CACHE } from '../../support/torchserve.js';
import { json, rest, serve, streamFlag, again } from '../../support/worker.js';
import { MODELS, readResults, record } from './table.js';

const wanted = process.env.SWEEP?.split(',');
const chosen = MODELS.filter(
  ({ name, task, type, ci }) =>
    !wanted || [name, task, type, ci && 'ci'].some((word) => wanted.includes(word)),
);
const TOLERANCE = 1e-3;

let built;
beforeAll(async () => {
  built = folderWith();
  await script('sweep/build.py', built, ...chosen.map(({ name }) => name));
});

test.each(chosen)('$name', async ({ name, task, type, class: className }) => {
  const [home, out] = [join(built, name), join(built, name, 'out')];
  if (existsSync(join(home, 'error.txt')))
    throw new Error(readFileSync(join(home, 'error.txt'), 'utf8'));

  const isHeadless = task === 'image-feature-extraction' && !className.endsWith('Model');
  const asked = taskNamed(task).graphOf || isHeadless ? ['--task', task] : [];
  const { code, stderr } = await cli(['export', 'checkpoint', '--out', 'out', ...asked], {
    cwd: home,
    env: KEPT_CACHE,
  });
  let outcome = 'agrees';
  if (code === 0) {
    await expectPythonAnswers(task, home, out);
  } else {
    // A disagreement with Python is a fault to mend, and so is an error from deep in a library.
    outcome = /^error: (?:The export failed: )?(.* is not supported.*)\n$/m.exec(stderr)?.[1];
    expect(outcome, stderr).toEqual(expect.stringContaining(type));
    expect([code, existsSync(out)]).toEqual([1, false]);
  }
  if (process.env.SWEEP_RECORD) record(name, outcome);
  else expect(outcome).toBe(readResults()[name]);
});

async function expectPythonAnswers(task, home, out) {
  const cases = JSON.parse(readFileSync(join(home, 'cases.json'), 'utf8'));
  const expectations = cases.map(({ answer }) => expectationOf(task, answer));
  // One answer for every request would show nothing.
  expect(cases[0].answer).not.toEqual(expectations[1]);

  const worker = await serve(out);
  const requests = () =>
    cases.map(({ body, file }) => rest(body ?? readFileSync(join(home, file))));
  expect(await answersTo(worker, requests())).toEqual(expectations);
  for (const [index, request] of requests().entries())
    expect(await answersTo(worker, [request])).toEqual([expectations[index]]);
  await worker.process.kill();
}

/** Sends a batch, and under continuous batching sends it again until each request has ended. */
async function answersTo(worker, requests) {
  const bodies = new Map<string, string>(requests.map(({ id }) => [id, '']));
  for (let open = requests; open.length > 0;) {
    const { code, message, responses } = await worker.predict(...open);
    expect(code, message).toBe(200);
    for (const { id, body } of responses) bodies.set(id, bodies.get(id) + String(body));
    const goesOn = ({ id }) =>
      responses.every((one) => one.id !== id || streamFlag(one) === 'true');
    open = open.filter(goesOn).map(again);
  }
  return [...bodies.values()].map((body) => json({ body }));
}

function expectationOf(task, answer) {
  if (task === 'object-detection') return { asymmetricMatch: (ours) => sameBoxes(ours, answer) };
  return withNumbersWithin(TOLERANCE, answer);
}

/** In any order. One whose score is at the threshold may be on one side only. */
function sameBoxes(ours, theirs) {
  const matches = ({ score, ...found }, other) => {
    const [[label, box]] = Object.entries<number[]>(found);
    return (
      Math.abs(score - other.score) < TOLERANCE &&
      other[label]?.every((side, at) => Math.abs(side - box[at]) < 0.1)
    );
  };
  const isIn = (list) => (one) =>
    one.score < 0.5 + TOLERANCE || list.some((other) => matches(one, other));
  return Array.isArray(ours) && ours.every(isIn(theirs)) && theirs.every(isIn(ours));
}
