import { readdirSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { taskOfHandler } from '../../../handlers/catalogue.js';
import { CHECKPOINT_CONFIG } from '../../formats/model-dir/companions.js';
import { readManifest } from '../../formats/model-dir/manifest.js';
import { readJsonObject } from '../../formats/values/json-file.js';

const SAMPLE_FILE = /^sample([_-]input)?\.\w+$/;

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function curlLine(words: string[]): string {
  return ['curl', ...words].map(shellQuote).join(' ');
}

/** A request that the model in `dir` answers: its `sample.*` file, or a built-in handler's own sample. */
export function sampleOf(dir: string): { file: string } | { text: string } | undefined {
  const file = readdirSync(dir)
    .sort()
    .find((name) => SAMPLE_FILE.test(name));
  if (file) return { file: realpathSync(join(dir, file)) };
  const text = taskOfHandler(readManifest(dir)?.model.handler)?.sample;
  return text === undefined ? undefined : { text };
}

/** curl's flags for that request. */
export function sampleFlags(dir: string): string[] | undefined {
  const sample = sampleOf(dir);
  if (!sample) return undefined;
  if ('text' in sample) return ['-H', 'Content-Type: text/plain', '-d', sample.text];
  return [
    ...(sample.file.endsWith('.json') ? ['-H', 'Content-Type: application/json'] : []),
    '-T',
    sample.file,
  ];
}

/** Whether the model in `dir` is a built-in that serves OpenAI's routes. */
export function servesOpenAi(dir: string): boolean {
  const serves = taskOfHandler(readManifest(dir)?.model.handler)?.servesOpenAi;
  return serves?.(readJsonObject(join(dir, CHECKPOINT_CONFIG))) ?? false;
}

export interface Served {
  name: string;
  /** Undefined when no request is known to suit the model. */
  sample: string[] | undefined;
  /** Its version, if it serves OpenAI's routes, whose path must name that. */
  openAiVersion?: string;
}

/** One command per model. If none has a sample, a ping shows at least how to reach the server. */
export function usageLines(baseUrl: string, models: Served[], flags: string[] = []): string[] {
  const lines = models.map(({ name, sample }) => {
    const line = curlLine([
      ...flags,
      `${baseUrl}/predictions/${name}`,
      ...(sample ?? ['-T', 'FILE']),
    ]);
    return sample ? line : `# ${line}`;
  });
  const bases = models.flatMap(({ name, openAiVersion: version }) =>
    version ? `# Base URL for OpenAI clients: ${baseUrl}/predictions/${name}/${version}/v1` : [],
  );
  const ping = models.some(({ sample }) => sample) ? [] : [curlLine([...flags, `${baseUrl}/ping`])];
  return [...ping, ...lines, ...bases];
}
