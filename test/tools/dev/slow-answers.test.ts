import { beforeAll } from 'vitest';
import { startDev } from '../../support/command.js';
import { slowModels, testSlowAnswers } from '../../support/slow-answers.js';

let server;
beforeAll(async () => {
  server = await startDev(Object.entries(slowModels()).map(([name, dir]) => `${name}=${dir}`));
});

testSlowAnswers((model) => `${server.url}/predictions/${model}`);
