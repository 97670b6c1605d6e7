#!/usr/bin/env node
import { loadWorker } from './load-worker.js';

const [command, ...args] = process.argv.slice(2);

// The worker starts once per model and restart, so it is built apart from the other commands.
if (command === 'worker' && !args.includes('--help') && !args.includes('-h')) {
  await loadWorker().runWorker(args);
} else {
  const { runProgram } = await import('./program.js');
  await runProgram();
}
