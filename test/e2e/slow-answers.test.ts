import { beforeAll } from 'vitest';
import { pack } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { slowModels, testSlowAnswers } from '../support/slow-answers.js';
import { startStock } from '../support/torchserve.js';

let server;
beforeAll(async () => {
  const store = folderWith();
  for (const dir of Object.values(slowModels())) await pack([dir, '--export-path', store]);
  server = await startStock(store);
});

testSlowAnswers((model) => `${server.inference}/predictions/${model}`);
