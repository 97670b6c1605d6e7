import { InvalidArgumentError, type Command } from 'commander';
import type { OptimizeOptions } from '../tools/optimize/optimize.js';
import { headerValue, tolerance } from './client-options.js';
import { MODEL_HELP } from './model-options.js';
import { workerCommand } from './own-commands.js';

type Flags = Omit<OptimizeOptions, 'command'> & { json?: boolean };

const EXAMPLES = `
Examples:
  torchserve-node optimize minilm --out minilm-fast
  torchserve-node optimize resnet --out resnet-fast --samples photos/ --min-agreement 0.98`;

function share(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('Expected a number from 0 to 1, as in 0.99.');
}

export function addOptimize(program: Command): void {
  program
    .command('optimize')
    .description('Write the fastest variant of a model that still gives its answers')
    .argument('<model>', MODEL_HELP)
    .requiredOption('--out <dir>', 'the model directory to write')
    .option(
      '--samples <sample...>',
      'request files, folders of them, or .jsonl files; text models have built-in ones, and others need 64 or more',
    )
    .option(
      '--min-agreement <x>',
      "the least agreement with the model, in its task's own measure (default: by the task)",
      share,
    )
    .option(
      '--tolerance <x>',
      'for base_handler or a handler of your own: how far a number may move (default: 0.01)',
      tolerance,
    )
    .option(
      '--content-type <type>',
      'by default, application/json for .json and .jsonl files, and none otherwise',
      headerValue,
    )
    .option('--json', 'print the report as JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (model: string, flags: Flags) => {
      const [{ optimize }, { reportText }] = await Promise.all([
        import('../tools/optimize/optimize.js'),
        import('../tools/optimize/report.js'),
      ]);
      const report = await optimize(model, { ...flags, command: workerCommand });
      console.log(flags.json ? JSON.stringify(report, null, 2) : reportText(report));
    });
}
