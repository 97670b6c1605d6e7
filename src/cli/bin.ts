#!/usr/bin/env node
import { createRequire } from 'node:module';
import type * as Worker from '../worker/main.js';

const [command, ...args] = process.argv.slice(2);

// The worker starts once per model and restart, so it is built apart from the other commands.
if (command === 'worker' && !args.includes('--help') && !args.includes('-h')) {
  const { runWorker } = createRequire(import.meta.url)('./worker.cjs') as typeof Worker;
  await runWorker(args);
} else {
  const { runProgram } = await import('./program.js');
  await runProgram();
}
