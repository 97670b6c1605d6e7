import { Option, type Command } from 'commander';
import type { EnsembleOptions } from '../tools/triton/ensemble.js';
import type { TritonExportOptions } from '../tools/triton/export/export-model.js';
import * as flags from '../tools/triton/flags.js';
import type { TritonImportOptions } from '../tools/triton/import/import-model.js';
import { INSTANCE_KINDS, VERSION_POLICIES } from '../tools/triton/serving.js';
import { MODEL_HELP } from './model-options.js';

const FORCE_HELP = 'replace a config that is for another model; the old one is kept as .bak';
const example = (line: string): string => `\nExample:\n  torchserve-node triton ${line}`;

export function addTriton(program: Command): void {
  const triton = program.command('triton').description('Write and read Triton model repositories');

  triton
    .command('export')
    .description("Add a model to a repository, with a config from the model's ONNX signature")
    .argument('<model>', MODEL_HELP)
    .requiredOption('--out <repository>', 'the repository, which may be new')
    .option('--name <name>', "its name there (default: the model's own)", flags.modelName)
    .option('--model-version <n>', '(default: the highest there, plus one)', flags.version)
    .option(
      '--max-batch-size <n>',
      '0 for no batching (default: 32 if it can batch)',
      flags.whole(0),
    )
    .option('--max-queue-delay-us <n>', 'microseconds to wait for a fuller batch', flags.whole(0))
    .option('--instance-count <n>', 'copies of the model on each device', flags.whole(1))
    .addOption(new Option('--instance-kind <kind>', 'where they run').choices(INSTANCE_KINDS))
    .option('--gpus <numbers>', 'the GPUs that they run on, as in 0,1', flags.gpus)
    .option('--version-policy <policy>', VERSION_POLICIES, flags.versionPolicy)
    .option(
      '--labels <[output=]file>',
      "text or JSON; repeatable (default: the model's own)",
      flags.each,
    )
    .option(
      '--tensorrt <precision>',
      'add <name>_trt_<precision>: fp32, fp16 or both',
      flags.precisions,
    )
    .option(
      '--tensorrt-dim <name=min,opt,max>',
      "a varying dimension's sizes in a plan; repeatable",
      flags.dimRanges,
    )
    .option('--trtexec <file>', 'the trtexec that builds plans (default: the one installed)')
    .option('--no-trtexec', "use the ONNX backend's TensorRT accelerator, and build no plan")
    .option('--force', FORCE_HELP)
    .addHelpText('after', example('export examples/digits --out models --tensorrt fp16'))
    .action(async (model: string, options: TritonExportOptions, command: Command) => {
      if (options.gpus && options.instanceKind === 'cpu')
        command.error('error: --gpus cannot be used with --instance-kind cpu');
      if (!options.tensorrt && (options.tensorrtDim || options.trtexec))
        command.error('error: --tensorrt-dim and --trtexec need --tensorrt');
      const { exportModel } = await import('../tools/triton/export/export-model.js');
      console.log(await exportModel(model, options));
    });

  triton
    .command('config')
    .description('Write configs for TensorFlow, PyTorch, NVTabular and HugeCTR models')
    .argument('<spec>', 'a YAML file that names their columns and dtypes')
    .requiredOption('--out <repository>', 'the repository, which may be new')
    .option('--force', FORCE_HELP)
    .addHelpText('after', example('config spec.yaml --out models'))
    .action(async (spec: string, options: { out: string; force?: boolean }) => {
      const { writeSpec } = await import('../tools/triton/spec/models.js');
      console.log(writeSpec(spec, options));
    });

  triton
    .command('ensemble')
    .description('Chain models of a repository by the names of their tensors')
    .argument('<repository>', 'the folder that holds the models')
    .argument('<step...>', 'their names, in order')
    .requiredOption('--name <name>', "the ensemble's name", flags.modelName)
    .option(
      '--connect <tensor=input>',
      'feed an input from a tensor of another name; repeatable',
      flags.connections,
    )
    .option('--input <name>', "a later step's input that the client sends; repeatable", flags.each)
    .option('--force', FORCE_HELP)
    .addHelpText('after', example('ensemble models --name movies movies_nvt movies_tf'))
    .action(async (repository: string, steps: string[], options: EnsembleOptions) => {
      const { writeEnsemble } = await import('../tools/triton/ensemble.js');
      console.log(await writeEnsemble(repository, steps, options));
    });

  triton
    .command('import')
    .description('Turn a Triton ONNX model into a model directory for this worker')
    .argument('<model-dir>', 'the folder that holds config.pbtxt and the versions')
    .requiredOption('--out <dir>', 'the folder to write')
    .option('--name <name>', "its name in TorchServe (default: Triton's)", flags.modelName)
    .option(
      '--model-version <n>',
      '(default: the latest that Triton serves)',
      flags.whole(0, Number.MAX_SAFE_INTEGER),
    )
    .addHelpText('after', example('import models/simple --out simple'))
    .action(async (modelDir: string, options: TritonImportOptions) => {
      const { importModel } = await import('../tools/triton/import/import-model.js');
      console.log(await importModel(modelDir, options));
    });
}
