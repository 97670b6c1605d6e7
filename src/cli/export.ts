import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Task } from '../../handlers/task.js';
import type { VersionOptions } from '../tools/export/export-version.js';
import type { InputShape } from '../tools/export/run-python.js';
import { TASK_NAMES, taskNamed } from '../tools/export/tasks.js';
import { HANDLER_HELP } from './model-options.js';
import { workerCommand } from './own-commands.js';

type Flags = Partial<VersionOptions> & { out: string };

const EXAMPLES = `
Examples:
  torchserve-node export distilbert/distilgpt2 --out gpt
  torchserve-node export ./my-checkpoint --out reviews --samples reviews.jsonl
  torchserve-node export resnet.mar --input-shape 1,3,224,224 --out resnet
  torchserve-node export resnet --out models --project shop --name photos --zip`;

function task(name: string): Task {
  const known = taskNamed(name);
  if (known) return known;
  throw new InvalidArgumentError(`Expected one of ${TASK_NAMES.join(', ')}, or base_handler.`);
}

function shapes(text: string, earlier: InputShape[] = []): InputShape[] {
  const [, name, dims, type = 'float32'] =
    /^(?:(\w+)=)?\[?([1-9]\d*(?:(?:, ?|x)[1-9]\d*)*)]?(?::(float(?:16|32|64)|int(?:8|16|32|64)|uint8|bool))?$/.exec(
      text,
    ) ?? [];
  if (dims === undefined)
    throw new InvalidArgumentError(
      'Expected sizes and an optional type, as in 1,3,224,224 or 1,128:int64.',
    );
  return [...earlier, { name, dims: dims.split(/[,x]/).map(Number), type }];
}

/** The frontend's rule for a model's name. It also keeps a path inside `--out`. */
function folderName(text: string): string {
  if (/^[A-Za-z0-9][\w.-]*$/.test(text)) return text;
  throw new InvalidArgumentError('Expected a letter or digit, then only those and _ - .');
}

function version(text: string): bigint {
  if (/^[1-9]\d*$/.test(text)) return BigInt(text);
  throw new InvalidArgumentError('Expected a whole number from 1, with no leading zero.');
}

export function addExport(program: Command): void {
  program
    .command('export')
    .description(
      "Turn a checkpoint or a hub model into a servable ONNX model directory, and prove that it gives Python's answers",
    )
    .argument(
      '<source>',
      'a hub id, a checkpoint folder, a TorchScript file, a state dict, or a .mar; for a bundle, any ONNX model too',
    )
    .requiredOption('--out <dir>', 'the folder to write, or the one that holds the bundles')
    .option('--task <task>', 'what the model is for, if its config does not show that', task)
    .addOption(
      new Option(
        '--quantize <type>',
        'make the weights smaller and faster, at some accuracy; int4 is for generators',
      ).choices(['int8', 'int4']),
    )
    .addOption(
      new Option(
        '--graph <form>',
        "a generator's graph: packed, the default where the model can have it, or optimum, for other runtimes",
      ).choices(['packed', 'optimum']),
    )
    .option(
      '--tokenizer <tokenizer>',
      'for a text model that has none: a folder, a file or a hub id',
    )
    .option('--model-file <file>', "the Python file with the model's class, for a state dict")
    .option(
      '--input-shape <shape>',
      'for TorchScript or a class: one per input, with its batch dimension',
      shapes,
    )
    .addOption(
      new Option(
        '--samples <sample...>',
        "prove the model on these, in place of its task's own: request files, folders of them, or .jsonl files",
      ).conflicts('verify'),
    )
    .option('--no-verify', 'write the model without proving that its answers are right')
    .option(
      '--project <project>',
      'write a versioned bundle: <out>/<project>/<name>/<version>',
      folderName,
    )
    .option('--name <name>', "the bundle's name, which it is served under", folderName)
    .option(
      '--model-version <number>',
      "the bundle's version (default: the highest plus one)",
      version,
    )
    .option('--remote', 'split the version into server/ and client/')
    .option('--zip', 'write <version>.zip in place of the folder')
    .option('--handler <handler>', `for a bundle: ${HANDLER_HELP}`)
    .addHelpText('after', EXAMPLES)
    .action(async (source: string, flags: Flags, command: Command) => {
      const { project, name, modelVersion, remote, zip, handler } = flags;
      const quantizer =
        flags.quantize && (await import('../tools/optimize/for-export.js')).quantizeExport;
      const options = { ...flags, quantizer, command: workerCommand };
      if (project && name) {
        const [{ exportVersion }, { asPacked }] = await Promise.all([
          import('../tools/export/export-version.js'),
          import('../tools/pack/pack-model.js'),
        ]);
        console.log(await exportVersion(source, { ...options, project, name }, asPacked));
        return;
      }
      if ([project, name, modelVersion, remote, zip, handler].some((flag) => flag !== undefined))
        command.error('error: these flags are for a bundle, which needs both --project and --name');
      const { exportModel } = await import('../tools/export/export-model.js');
      console.log(await exportModel(source, options));
    });
}
