import type { Command } from 'commander';
import type { MigrateOptions } from '../tools/migrate/options.js';
import { headerValue, seconds, tolerance } from './client-options.js';
import { packageRoot, workerCommand } from './own-commands.js';

type Flags = Omit<MigrateOptions, 'command' | 'packageRoot'> & { json?: boolean };

const EXAMPLES = `
It runs the archives' own Python code, so give it only archives that you trust.

Examples:
  torchserve-node migrate mnist.mar --out migrated --samples digits/
  torchserve-node migrate model-store --out migrated --samples samples/ --python venv/bin/python`;

export function addMigrate(program: Command): void {
  program
    .command('migrate')
    .description('Turn Python archives into models for this worker, and prove that they agree')
    .argument('<source>', 'a .mar with a Python handler, a .war, or a model store')
    .requiredOption('--out <dir>', 'where to write each <name>/, and <name>.mar once it agrees')
    .requiredOption(
      '--samples <sample...>',
      "request files, folders of them, or .jsonl files; in a store, one with a model's name is that model's",
    )
    .option(
      '--python <exe>',
      'the Python that serves the archives today (default: one with PyTorch and Transformers, installed once)',
    )
    .option(
      '--tolerance <x>',
      'the largest difference between two numbers (default: 0.0001)',
      tolerance,
    )
    .option(
      '--content-type <type>',
      'by default, application/json for .json and .jsonl files, and none otherwise',
      headerValue,
    )
    .option(
      '--timeout <seconds>',
      "the longest wait for a handler to load or to answer (default: the model's own timeouts)",
      seconds,
    )
    .option('--json', 'print the report as JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (source: string, flags: Flags) => {
      const [{ migrate }, { reportText }] = await Promise.all([
        import('../tools/migrate/migrate.js'),
        import('../tools/migrate/report.js'),
      ]);
      const report = await migrate(source, { ...flags, command: workerCommand, packageRoot });
      console.log(flags.json ? JSON.stringify(report, null, 2) : reportText(report));
      process.exitCode = report.migrated ? 0 : 1;
    });
}
