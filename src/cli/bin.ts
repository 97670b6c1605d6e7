#!/usr/bin/env node
const [command, ...args] = process.argv.slice(2);

// The worker starts once per model and restart, so it does not wait for the command-line library.
if (command === 'worker' && !args.includes('--help') && !args.includes('-h')) {
  const { runWorker } = await import('../worker/main.js');
  await runWorker(args);
} else {
  const { runProgram } = await import('./program.js');
  await runProgram();
}

export {};
