// The values of the `triton` commands' flags. One that cannot be read is wrong usage.

import { InvalidArgumentError } from 'commander';
import type { VersionPolicy } from './pbtxt/config-schema.js';
import { parseVersionPolicy, VERSION_POLICIES } from './serving.js';
import type { Precision, Range } from './export/tensorrt-profile.js';

function expected(what: string): never {
  throw new InvalidArgumentError(`Expected ${what}.`);
}

export function whole(least: number, most = 2 ** 31 - 1): (text: string) => number {
  return (text) =>
    /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most
      ? Number(text)
      : expected(`a whole number from ${least} to ${most}`);
}

export const version = whole(1, Number.MAX_SAFE_INTEGER);

export function modelName(text: string): string {
  return /^[A-Za-z0-9][\w.-]*$/.test(text)
    ? text
    : expected('a letter or digit, and then only those and _ - .');
}

export function gpus(text: string): number[] {
  return [...new Set(text.split(/\s*,\s*/).map(whole(0)))];
}

export function versionPolicy(text: string): VersionPolicy {
  return parseVersionPolicy(text) ?? expected(VERSION_POLICIES);
}

export function each(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

export function precisions(text: string, earlier: Precision[] = []): Precision[] {
  const named = text
    .toLowerCase()
    .split(',')
    .map((name) => (name === 'fp32' || name === 'fp16' ? name : expected('fp32 or fp16')));
  return [...new Set([...earlier, ...named])];
}

export function dimRanges(text: string, earlier = new Map<string, Range>()): Map<string, Range> {
  const [, name = '', ...sizes] = /^(.+)=(\d{1,9})(?:,(\d{1,9}),(\d{1,9}))?$/.exec(text) ?? [];
  const [min = 1, opt = 0, max = 0] = sizes.map((size) => Number(size ?? sizes[0]));
  if (min > opt || opt > max) expected('NAME=MIN,OPT,MAX in rising order, or NAME=SIZE');
  return new Map(earlier).set(name, [min, opt, max]);
}

export function connections(
  text: string,
  earlier = new Map<string, string>(),
): Map<string, string> {
  const [, tensor = '', input = ''] = /^(.+)=(.+)$/.exec(text) ?? expected('TENSOR=INPUT');
  return earlier.has(input)
    ? expected(`one tensor for ${input}`)
    : new Map(earlier).set(input, tensor);
}
