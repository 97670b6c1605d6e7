import { Option, type Command } from 'commander';
import type { StartOptions } from '../tools/start/start.js';
import { frontendResources, helperCommand, workerCommand } from './own-commands.js';
import { seconds } from './seconds.js';

export function addStart(program: Command): void {
  program
    .command('start')
    .description('Run the real TorchServe frontend in the foreground, with this worker')
    .option('--model-store <dir>', 'the folder of model archives')
    .option(
      '--models <models...>',
      'what to load: [NAME=]ARCHIVE..., versioned bundles too, or all',
    )
    .option('--workflow-store <dir>', 'the folder of workflow archives')
    .option('--ts-config <file>', "the frontend's config.properties")
    .option('--log-config <file>', "the frontend's log4j2.xml")
    .option('--cpp-log-config <file>', 'the log config of the C++ backend')
    .option('--ncs, --no-config-snapshots', 'keep no snapshots of the configuration')
    .option('--ppath, --plugins-path <dir>', 'a folder of plugin jars')
    .option('--dt, --disable-token-auth', 'let any client call any API')
    .option('--enable-model-api', 'allow models to be registered and removed at run time')
    .option(
      '--frontend <path>',
      'the torchserve 0.12.0 wheel, or the folder that it was unpacked or installed in',
    )
    .option('--python <executable>', 'the Python that has torchserve installed, for Python models')
    .option('--no-tuning', "keep TorchServe's own logging and JVM settings")
    .option('--grace-period <seconds>', 'how long SIGTERM waits for clients to finish', seconds, 25)
    .addOption(new Option('--start').hideHelp())
    .addOption(new Option('--foreground').hideHelp())
    .addHelpText(
      'after',
      '\nExample:\n  torchserve-node start --model-store . --models digits.mar --ncs',
    )
    .action(async (options: StartOptions) => {
      const { runFrontend } = await import('../tools/start/start.js');
      await runFrontend(options, { workerCommand, helperCommand, frontendResources }, (usage) =>
        console.log(usage.join('\n')),
      );
    });
}
