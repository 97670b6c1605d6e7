import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { fixture } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { exported, pipeline } from '../support/real-models.js';
import { json, rest, serve } from '../support/worker.js';

test("bart-large-mnli gives the zero-shot pipeline's answers", async () => {
  const [model, task] = ['facebook/bart-large-mnli', 'zero-shot-classification'];
  const labels = ['travel', 'cooking', 'a complaint about money'];
  const cases = [
    ['One day I will see the world.', { candidate_labels: labels }],
    ['The soup in Oslo cost far too much!', { candidate_labels: labels, multi_label: true }],
    [['Stir well.', 'Café 世界'], { candidate_labels: 'food', hypothesis_template: 'It is {}.' }],
  ];
  const worker = await serve((await exported(model, '--task', task)).dir);
  const requests = cases.map(([inputs, parameters]) => rest({ inputs, parameters }));
  expect((await worker.predict(...requests)).responses.map(json)).toEqual(
    withNumbersWithin(1e-4, await pipeline(task, model, cases)),
  );
});

test("dinov2-small gives the pipeline's pooled vector, at length 1", async () => {
  const [model, picture] = ['facebook/dinov2-small', fixture('images/wide.jpg')];
  const [[pooled]] = await pipeline('image-feature-extraction', model, [[picture, { pool: true }]]);
  const unit = pooled.map((value) => value / Math.hypot(...pooled));
  const worker = await serve((await exported(model)).dir);
  expect(json(await worker.one(rest(readFileSync(picture))))).toEqual(
    withNumbersWithin(1e-3, unit),
  );
});
