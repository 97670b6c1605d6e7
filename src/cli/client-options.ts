// What the commands that call a URL take.

import { validateHeaderName, validateHeaderValue } from 'node:http';
import { InvalidArgumentError, Option, type Command } from 'commander';

type Header = [name: string, value: string];

/** The longest that Node's timers wait is a little more. */
const MAX_SECONDS = 2_000_000;

export const countFrom =
  (least: number, most = 1e9) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${least} to ${most}.`);
  };

export function seconds(text: string): number {
  if (Number(text) > 0 && Number(text) <= MAX_SECONDS) return Number(text);
  throw new InvalidArgumentError(`Expected seconds, above 0 and up to ${MAX_SECONDS}.`);
}

export function predictionUrl(text: string): URL {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return new URL(text);
  throw new InvalidArgumentError('Expected a URL, as in http://127.0.0.1:8080/predictions/model.');
}

export function headerValue(text: string): string {
  try {
    validateHeaderValue('header', text.trim());
    return text.trim();
  } catch {
    throw new InvalidArgumentError('Expected one line of Latin-1 text.');
  }
}

export function headers(text: string, earlier: Header[] = []): Header[] {
  const [, name = '', value = ''] = /^([^:]*):(.*)$/s.exec(text) ?? [];
  try {
    validateHeaderName(name);
  } catch {
    throw new InvalidArgumentError('Expected "Name: value".');
  }
  return [...earlier, [name.toLowerCase(), headerValue(value)]];
}

export function clientCommand(program: Command, name: string, concurrency: number): Command {
  return program
    .command(name)
    .argument('<url>', "a model's prediction URL", predictionUrl)
    .option('-c, --concurrency <n>', 'requests in flight', countFrom(1, 10_000), concurrency)
    .option('--timeout <seconds>', 'the longest wait for a whole reply', seconds, 120)
    .addOption(
      new Option('--token <key>', "TorchServe's inference key")
        .env('TORCHSERVE_TOKEN')
        .argParser(headerValue),
    )
    .option('--key-file <file>', "TorchServe's key_file.json, in place of --token")
    .option('-H, --header <header>', 'a further header, as "Name: value"; may be repeated', headers)
    .option('--insecure', "accept any TLS certificate, such as TorchServe's self-signed one")
    .option('--json', 'print the report as JSON');
}

export function tolerance(text: string): number {
  if (text.trim() !== '' && Number(text) >= 0 && Number(text) < Infinity) return Number(text);
  throw new InvalidArgumentError('Expected a number from 0 up, as in 0.001 or 1e-3.');
}
