import type { Command } from 'commander';
import type { CheckOptions } from '../tools/probe/check.js';
import { envelopeOption, HANDLER_HELP, MODEL_HELP } from './model-options.js';
import { frontendResources, workerCommand } from './own-commands.js';

export function addCheck(program: Command): void {
  program
    .command('check')
    .description('Load a model as it would be packed, and report what would fail in production')
    .argument('<model>', MODEL_HELP)
    .option('--handler <handler>', HANDLER_HELP)
    .option('--sample <file>', "a request body to try, in place of the model's sample.* file")
    .addOption(envelopeOption())
    .addHelpText('after', '\nExample:\n  torchserve-node check examples/digits')
    .action(async (model: string, options: CheckOptions & { handler?: string }) => {
      const [{ asPacked }, { checkModel }] = await Promise.all([
        import('../tools/pack/pack-model.js'),
        import('../tools/probe/check.js'),
      ]);
      process.exitCode = (await checkModel(await asPacked(model, options.handler), {
        ...options,
        command: workerCommand,
        frontendResources,
      }))
        ? 0
        : 1;
    });
}
