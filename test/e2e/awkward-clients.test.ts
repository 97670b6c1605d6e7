import { beforeAll } from 'vitest';
import { awkwardModels, testAwkwardClients } from '../support/awkward-clients.js';
import { pack } from '../support/command.js';
import { folderWith } from '../support/files.js';
import { startStock } from '../support/torchserve.js';

let server;
beforeAll(async () => {
  const store = folderWith();
  for (const dir of Object.values(awkwardModels())) await pack([dir, '--export-path', store]);
  server = await startStock(store);
});

testAwkwardClients(() => server.inference);
