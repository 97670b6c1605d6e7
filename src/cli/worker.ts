import type { Command } from 'commander';

/** For `--help` only. To start sooner, the worker reads its flags without this library. */
export function addWorker(program: Command): void {
  program
    .command('worker')
    .description('The worker process, which the frontend starts')
    .requiredOption('--sock-type <type>', 'unix or tcp')
    .option('--sock-name <path>', 'the Unix socket to listen on')
    .option('--host <host>', 'the TCP address to listen on', '127.0.0.1')
    .option('--port <port>', 'the TCP port to listen on')
    .option('--metrics-config <file>', "the frontend's metrics.yaml")
    .option('--async', 'let requests overlap, for asyncCommunication')
    .addHelpText('after', '\nExample:\n  torchserve-node worker --sock-type tcp --port 9000');
}
