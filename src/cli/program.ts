import { constants } from 'node:os';
import { Command, CommanderError } from 'commander';
import packageJson from '../../package.json' with { type: 'json' };
import { endChildrenWithThisProcess } from '../tools/system/children.js';
import { addBench } from './bench.js';
import { addCheck } from './check.js';
import { addCompare } from './compare.js';
import { addDev } from './dev.js';
import { addExport } from './export.js';
import { addInit } from './init.js';
import { addMigrate } from './migrate.js';
import { addOptimize } from './optimize.js';
import { addPack } from './pack.js';
import { addPredict } from './predict.js';
import { addReady } from './ready.js';
import { addSquad } from './squad.js';
import { addStart } from './start.js';
import { addTriton } from './triton.js';
import { addWorker } from './worker.js';

export async function runProgram(): Promise<void> {
  const program = new Command('torchserve-node')
    .description('A TorchServe worker that runs ONNX models with TypeScript handlers')
    .version(packageJson.version)
    // `pack --version` is the model's.
    .enablePositionalOptions()
    .showHelpAfterError('See --help')
    .exitOverride();
  for (const add of [
    addInit,
    addDev,
    addPredict,
    addCheck,
    addExport,
    addCompare,
    addMigrate,
    addOptimize,
    addPack,
    addStart,
    addReady,
    addTriton,
    addBench,
    addSquad,
    addWorker,
  ])
    add(program);

  endChildrenWithThisProcess();
  // Dying of a signal would skip the exit hooks that remove partial files and stop workers.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }

  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : 2);
    console.error(`error: ${(error as Error).message}`);
    process.exit(1);
  }
}
