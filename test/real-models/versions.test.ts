import { join } from 'node:path';
import { expect, test } from 'vitest';
import { postJson, startServer } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { pipeline } from '../support/real-models.js';
import { frontendFolder, KEPT_CACHE } from '../support/torchserve.js';
import { addVersion } from '../support/versions.js';

const MODEL = 'distilbert/distilbert-base-uncased-finetuned-sst-2-english';
const CASES = ['A joy to watch.', 'Two hours that I want back.', 'It is a film.'].map((text) => [
  text,
  { top_k: null },
]);

test("a hub model's zipped bundle answers as the pipeline does, behind TorchServe", async () => {
  const out = folderWith();
  const zip = await addVersion(MODEL, out, ['--remote', '--zip'], { env: KEPT_CACHE });
  expect(zip).toBe(join(out, 'shop/m/1.zip'));
  const { dir, env } = await frontendFolder();
  const server = await startServer(
    ['start', '--ncs', '--dt', '--model-store', out, '--models', zip],
    {
      cwd: dir,
      env: { ...env, ...KEPT_CACHE },
    },
  );
  const answers = CASES.map(async ([inputs, parameters]) =>
    (await postJson(`${server.url}/predictions/m`, { inputs, parameters })).json(),
  );
  const expected = (await pipeline('text-classification', MODEL, CASES)).map((scores) =>
    Object.fromEntries(scores.map(({ label, score }) => [label, expect.closeTo(score, 3)])),
  );
  expect(await Promise.all(answers)).toEqual(expected);
});
