import { InvalidArgumentError, Option, type Command } from 'commander';
import { FRONTEND_SIZE_LIMIT } from '../formats/model-dir/settings.js';
import type { DevOptions } from '../tools/dev/server.js';
import { envelopeOption, HANDLER_HELP, MODEL_HELP } from './model-options.js';
import { workerCommand } from './own-commands.js';

const wholeNumber =
  (most: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number up to ${most}.`);
  };

export function addDev(program: Command): void {
  program
    .command('dev')
    .description('Serve models without Java, through real worker processes')
    .argument('<model...>', `[NAME=]MODEL: ${MODEL_HELP}`)
    .option('--port <port>', 'the port to listen on; 0 picks a free one', wholeNumber(65535), 8080)
    .option('--host <host>', 'the address to listen on', '127.0.0.1')
    .option('--handler <handler>', HANDLER_HELP)
    .addOption(envelopeOption())
    .option('--watch', 'reload a model when its files change')
    .addOption(
      new Option(
        '--inspect [port]',
        'let a debugger attach to the worker; further models take the next ports',
      )
        .preset('9229')
        .argParser(wholeNumber(65535)),
    )
    .option(
      '--max-request-size <bytes>',
      'the largest request body',
      wholeNumber(2 ** 30),
      FRONTEND_SIZE_LIMIT,
    )
    .addHelpText('after', '\nExample:\n  torchserve-node dev embed=hf:Xenova/all-MiniLM-L6-v2')
    .action(async (models: string[], options: DevOptions) => {
      const { startDevServer } = await import('../tools/dev/server.js');
      const usage = await startDevServer(models, workerCommand, options);
      // Being stopped is how a server ends well.
      for (const signal of ['SIGINT', 'SIGTERM'] as const)
        process.prependListener(signal, () => process.exit(0));
      console.log(usage.join('\n'));
    });
}
