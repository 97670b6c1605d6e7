import { Option, type Command } from 'commander';
import type { ReadyOptions } from '../tools/start/ready.js';
import { seconds } from './seconds.js';

export function addReady(program: Command): void {
  program
    .command('ready')
    .description('Exit 0 only if each model of a server has a worker that has loaded it')
    .addOption(
      new Option('--management <url>', 'the management API (default: http://127.0.0.1:8081)').env(
        'TS_MANAGEMENT_ADDRESS',
      ),
    )
    .option('--models <names...>', 'models that must be registered; start knows its own')
    .option('--key-file <file>', "the frontend's keys, if tokens are on", 'key_file.json')
    .option('--timeout <seconds>', 'how long the server may take to answer', seconds, 4)
    .addHelpText('after', '\nExample:\n  torchserve-node ready --models digits')
    .action(async (options: ReadyOptions) => {
      const { checkReady } = await import('../tools/start/ready.js');
      await checkReady(options);
      console.log('Ready');
    });
}
