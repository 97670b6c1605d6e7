import type { Command } from 'commander';
import type { PredictOptions } from '../tools/probe/predict.js';
import { envelopeOption, HANDLER_HELP, MODEL_HELP } from './model-options.js';
import { workerCommand } from './own-commands.js';

export function addPredict(program: Command): void {
  program
    .command('predict')
    .description('Send files to a model as one batch, through a real worker, and print the replies')
    .argument('<model>', MODEL_HELP)
    .argument('<file...>', 'one request body each')
    .option('--handler <handler>', HANDLER_HELP)
    .option(
      '--content-type <type>',
      'by default, application/json for a .json file, and none otherwise',
    )
    .addOption(envelopeOption())
    .option(
      '--connect <address>',
      "use a running worker, Python's too: a socket path, or [host:]port",
    )
    .option('--trace', 'print each frame, decoded')
    .addHelpText(
      'after',
      '\nExample:\n  torchserve-node predict examples/digits examples/digits/sample.png',
    )
    .action(async (model: string, files: string[], options: PredictOptions) => {
      const { predictFiles } = await import('../tools/probe/predict.js');
      process.exitCode = (await predictFiles(model, files, { ...options, command: workerCommand }))
        ? 0
        : 1;
    });
}
