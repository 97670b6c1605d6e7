import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { hasSharedData, sharedData } from '../support/files.js';
import { withNumbersWithin } from '../support/numbers.js';
import { exported } from '../support/real-models.js';
import { json, rest, serve } from '../support/worker.js';

const read = (name) => readFileSync(sharedData(`cases/${name}`));

test.runIf(hasSharedData).each(['vit-multi', 'effnet', 'rtdetr'])(
  "the checkpoint %s gives the pipeline's answer once it is exported",
  async (name) => {
    const { request, right } = JSON.parse(read('cases.json')).find(({ model }) => model === name);
    const worker = await serve((await exported(sharedData(`cases/${name}`))).dir);
    expect(json(await worker.one(rest(read(request))))).toEqual(withNumbersWithin(1e-5, right));
    // The ViT runs at 32x32 alone, though its graph declares any size.
    expect(worker.log()).not.toContain('not warmed up');
  },
);
