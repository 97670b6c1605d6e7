import { Option, type Command } from 'commander';
import type { PackOptions } from '../tools/pack/pack-model.js';
import { MODEL_HELP } from './model-options.js';
import { packageRoot } from './own-commands.js';

interface Flags extends PackOptions {
  modelFile?: string;
  requirementsFile?: string;
  workflow?: boolean;
  workflowName?: string;
  specFile?: string;
}

const EXAMPLES = `
Examples:
  torchserve-node pack examples/digits
  torchserve-node pack --model-name resnet --serialized-file resnet.onnx --handler image_classifier
  torchserve-node pack --workflow --workflow-name shop --spec-file shop.yaml --handler nodes.ts`;

const MODEL_ONLY = [
  'modelName',
  'serializedFile',
  'configFile',
  'version',
  'archiveFormat',
  'runtime',
  'standalone',
];

export function addPack(program: Command): void {
  program
    .command('pack')
    .description('Write an archive that runs on a stock TorchServe')
    .argument('[model]', MODEL_HELP)
    .option('--model-name <name>', "the model's name, and the archive's")
    .option('-v, --version <version>', "the model's version (default: 1.0)")
    .option('--serialized-file <file>', 'the .onnx file')
    .option(
      '--handler <handler>',
      "a TypeScript or JavaScript file, or a built-in's name, with an optional :export",
    )
    .option('--extra-files <list>', 'files, folders and globs, separated by commas')
    .option('-c, --config-file <file>', "the model's YAML config")
    .option('--export-path <dir>', 'where to write the archive', '.')
    .addOption(
      new Option('--archive-format <format>')
        .choices(['default', 'zip-store', 'tgz', 'no-archive'])
        .default('default'),
    )
    .addOption(new Option('--runtime <runtime>').choices(['python', 'python3']).hideHelp())
    .addOption(new Option('--model-file <file>').hideHelp())
    .addOption(new Option('-r, --requirements-file <file>').hideHelp())
    .option('--standalone', 'include Node and the worker, for a server that has neither')
    .option('--node-binary <file>', 'the Node to include, in place of this one')
    .option('-f, --force', 'replace an existing archive')
    .addOption(
      new Option('--workflow', "write a .war, with torch-workflow-archiver's flags").conflicts(
        MODEL_ONLY,
      ),
    )
    .addOption(
      new Option('--workflow-name <name>', "the workflow's name").implies({ workflow: true }),
    )
    .addOption(
      new Option('--spec-file <file>', "the workflow's YAML spec").implies({ workflow: true }),
    )
    .addHelpText('after', EXAMPLES)
    .action(async (model: string | undefined, flags: Flags, command: Command) => {
      console.log(await (flags.workflow ? workflow : single)(model, flags, command));
    });
}

async function single(model: string | undefined, flags: Flags, command: Command): Promise<string> {
  if (model === undefined && flags.modelName === undefined)
    command.error('error: give a MODEL, or --model-name');
  if (flags.modelFile) {
    throw new Error(
      '--model-file is for a PyTorch model class. Give it to "torchserve-node export", and pack the folder that it writes.',
    );
  }
  if (flags.requirementsFile) {
    throw new Error(
      "--requirements-file is for Python packages. Install the handler's imports with npm, and they are bundled into the archive.",
    );
  }
  const { packModel } = await import('../tools/pack/pack-model.js');
  return packModel(model, { ...flags, packageRoot });
}

async function workflow(
  model: string | undefined,
  flags: Flags,
  command: Command,
): Promise<string> {
  const { workflowName, specFile } = flags;
  if (model !== undefined || !workflowName || !specFile)
    command.error('error: --workflow takes --workflow-name and --spec-file, and no MODEL');
  const { packWorkflow } = await import('../tools/pack/pack-workflow.js');
  return packWorkflow({ ...flags, workflowName, specFile });
}
