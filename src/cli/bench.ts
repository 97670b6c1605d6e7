import type { Command } from 'commander';
import type { BenchOptions } from '../tools/measure/bench.js';
import { clientCommand, countFrom, headerValue } from './client-options.js';

export function addBench(program: Command): void {
  clientCommand(program, 'bench', 1)
    .description("Measure a running server's throughput and latency")
    .argument('<file...>', 'one request body each, sent in turn')
    .option('-n, --requests <n>', 'requests to measure', countFrom(1), 100)
    .option(
      '--warmup <n>',
      'requests to send first, unmeasured (default: 10, or the concurrency if that is more)',
      countFrom(0),
    )
    .option(
      '--content-type <type>',
      'by default, application/json for a .json file, and none otherwise',
      headerValue,
    )
    .addHelpText(
      'after',
      '\nExample:\n  torchserve-node bench http://127.0.0.1:8080/predictions/digits sample.png -c 8 -n 1000',
    )
    .action(async (url: URL, files: string[], options: BenchOptions) => {
      const { bench } = await import('../tools/measure/bench.js');
      process.exitCode = (await bench(url, files, options)) ? 0 : 1;
    });
}
