import { InvalidArgumentError, Option, type Command } from 'commander';
import type { ExportOptions } from '../export/export-model.js';
import type { InputShape } from '../export/run-python.js';
import { TASK_HANDLERS, taskNamed } from '../export/tasks.js';

const EXAMPLES = `
Examples:
  torchserve-node export distilbert/distilgpt2 --out gpt
  torchserve-node export resnet.mar --input-shape 1,3,224,224 --out resnet`;

function task(name: string): string {
  const known = taskNamed(name);
  if (known) return known;
  throw new InvalidArgumentError(`Expected one of ${[...TASK_HANDLERS.keys()].join(', ')}.`);
}

function shapes(text: string, earlier: InputShape[] = []): InputShape[] {
  const [, dims, type = 'float32'] =
    /^\[?([1-9]\d*(?:(?:, ?|x)[1-9]\d*)*)]?(?::(float(?:16|32|64)|int(?:8|16|32|64)|uint8|bool))?$/.exec(
      text,
    ) ?? [];
  if (dims === undefined)
    throw new InvalidArgumentError(
      'Expected sizes and an optional type, as in 1,3,224,224 or 1,128:int64.',
    );
  return [...earlier, { dims: dims.split(/[,x]/).map(Number), type }];
}

export function addExport(program: Command): void {
  program
    .command('export')
    .description('Turn a checkpoint or a hub model into a servable ONNX model directory')
    .argument(
      '<source>',
      'a hub id, a checkpoint folder, a TorchScript file, a state dict, or a .mar',
    )
    .requiredOption('--out <dir>', 'the folder to write')
    .option('--task <task>', 'what the model is for, if its config does not show that', task)
    .addOption(
      new Option(
        '--quantize <type>',
        'make the weights smaller and faster, at some accuracy',
      ).choices(['int8']),
    )
    .option('--model-file <file>', "the Python file with the model's class, for a state dict")
    .option(
      '--input-shape <shape>',
      'for TorchScript or a class: one per input, with its batch dimension',
      shapes,
    )
    .addHelpText('after', EXAMPLES)
    .action(async (source: string, options: ExportOptions) => {
      const { exportModel } = await import('../export/export-model.js');
      console.log(await exportModel(source, options));
    });
}
