import { Option, type Command } from 'commander';
import { COMPARISONS } from '../../handlers/task.js';
import type { CommandOptions } from '../tools/compare/command.js';
import {
  countFrom,
  headers,
  headerValue,
  predictionUrl,
  seconds,
  tolerance,
} from './client-options.js';
import { envelopeOption, MODEL_HELP } from './model-options.js';
import { workerCommand } from './own-commands.js';

type Flags = Omit<CommandOptions, 'header' | 'command'> & { header?: string[] };

export function addCompare(program: Command): void {
  const command = program
    .command('compare')
    .description('Send each sample to two models, and report the differences, time and memory')
    .argument('<old>', `${MODEL_HELP}; its handler may be Python. Or a model's prediction URL.`)
    .argument('<new>', 'the same')
    .argument(
      '<sample...>',
      'a request file, a folder of them, or a .jsonl file with one body a line',
    )
    .option(
      '--tolerance <x>',
      'the largest difference between two numbers (default: 0.0001)',
      tolerance,
    )
    .option(
      '--python <exe>',
      'a Python with torchserve installed, for a side with a Python handler',
    )
    .addOption(
      new Option(
        '--comparison <kind>',
        "how answers are compared, in place of the task's way",
      ).choices(COMPARISONS),
    )
    .option(
      '--content-type <type>',
      'by default, application/json for .json and .jsonl files, and none otherwise',
      headerValue,
    )
    .option(
      '-H, --header <header>',
      'a header for both sides, as "Name: value"; may be repeated',
      (text: string, earlier: string[] = []) => [...earlier, text],
    )
    .addOption(envelopeOption())
    .option(
      '--timeout <seconds>',
      "the longest wait for a whole reply (default: by the model's responseTimeout, or 120 for a URL)",
      seconds,
    )
    .option(
      '-c, --concurrency <n>',
      'requests sent to a URL at once, as its batch',
      countFrom(1, 10_000),
      8,
    )
    .addOption(
      new Option('--token <key>', "TorchServe's inference key, for each URL").env(
        'TORCHSERVE_TOKEN',
      ),
    )
    .addOption(
      new Option('--old-token <key>', 'the key for <old> alone').env('TORCHSERVE_OLD_TOKEN'),
    )
    .addOption(
      new Option('--new-token <key>', 'the key for <new> alone').env('TORCHSERVE_NEW_TOKEN'),
    )
    .option('--key-file <file>', "TorchServe's key_file.json, in place of --token")
    .option('--old-key-file <file>', 'the key file for <old> alone')
    .option('--new-key-file <file>', 'the key file for <new> alone')
    .option('--insecure', "accept any TLS certificate, such as TorchServe's self-signed one")
    .option('--json', 'print the report as JSON')
    .addHelpText(
      'after',
      '\nExample:\n  torchserve-node compare resnet.mar resnet-onnx photos/ --python venv/bin/python',
    );

  /** For what may hold a secret: commander's own refusal would quote it. */
  const checked = <Value>(what: string, read: () => Value): Value => {
    try {
      return read();
    } catch (error) {
      return command.error(`error: ${what} is invalid. ${(error as Error).message}`);
    }
  };
  const sideOf = (what: string, text: string): string | URL =>
    /^[a-z]+:\/\//i.test(text) ? checked(`the URL of ${what}`, () => predictionUrl(text)) : text;
  const tokenOf = (text: string | undefined): string | undefined =>
    text && checked('a token', () => headerValue(text));

  command.action(async (old: string, next: string, samples: string[], flags: Flags) => {
    const sides = [sideOf('<old>', old), sideOf('<new>', next)] as const;
    const options: CommandOptions = {
      ...flags,
      command: workerCommand,
      header: flags.header?.flatMap((text) => checked('a header', () => headers(text))),
      token: tokenOf(flags.token),
      oldToken: tokenOf(flags.oldToken),
      newToken: tokenOf(flags.newToken),
    };
    const { compare } = await import('../tools/compare/command.js');
    process.exitCode = (await compare(...sides, samples, options)) ? 0 : 1;
  });
}
