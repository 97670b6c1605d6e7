// What `export` does about the settings that `pack` would refuse.

import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dump } from 'js-yaml';
import { inspectionsOf } from '../../../handlers/catalogue.js';
import type { Task } from '../../../handlers/task.js';
import { readModelConfig } from '../../formats/model-dir/model-config.js';
import { readSettings } from '../../formats/model-dir/settings.js';
import { findUnsupported, type Unsupported } from '../../formats/model-dir/unsupported.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import type { PreparedModel } from '../models/prepare.js';

/** What the proof is going to compare. */
export type Scrutiny = 'inputs too' | 'no inputs' | 'nothing';

/**
 * Writes into the model's config those that can be accepted, and returns a sentence on each.
 * @throws for any other
 */
export async function acceptSettings(
  model: PreparedModel,
  task: Task,
  scrutiny: Scrutiny,
): Promise<string[]> {
  const config = readModelConfig(model.dir, model.manifest);
  const found = findUnsupported(await inspectionsOf(task), model.dir, config);
  const refused = found.filter((setting) => !excuseFor(setting, model.dir, scrutiny));
  if (refused.length > 0) {
    throw new Error(
      `${refused.map(sentenceOn).join(' ')} The answers could differ from Python's, so no model was written. --no-verify writes it anyway.`,
    );
  }
  if (found.length === 0) return [];

  const sentences = found.map(
    (setting) => `${sentenceOn(setting)} ${excuseFor(setting, model.dir, scrutiny)}`,
  );
  const { acceptUnsupported: before = [] } = readSettings(config);
  const acceptUnsupported = [...new Set([...before, ...found.map(({ name }) => name)])];
  const comment = sentences.map((sentence) => `# ${sentence.replace(/\s+/g, ' ')}\n`).join('');
  const section = comment + dump({ node: { ...config.node, acceptUnsupported } }, { flowLevel: 2 });

  const path = join(model.dir, model.manifest.model.configFile ?? '');
  const text = readFileSync(path, 'utf8');
  // Appending keeps the comments, but takes a plain list of keys that has no such section yet.
  if (!('node' in config) && /^(#.*\n|\s*\n)*\w/.test(text) && !/^(\.\.\.|---)/m.test(text))
    appendFileSync(path, `${text.endsWith('\n') ? '' : '\n'}${section}`);
  else writeFileSync(path, `${withoutNode(config)}${section}`);
  return sentences;
}

function withoutNode(config: object): string {
  return dump({ ...config, node: undefined }, { skipInvalid: true }).replace(/^\{}\n/, '');
}

function sentenceOn({ name, file, instead }: Unsupported): string {
  return `${name} in ${file} is not implemented: ${instead}.`;
}

function excuseFor(
  { name, file }: Unsupported,
  dir: string,
  scrutiny: Scrutiny,
): string | undefined {
  if (scrutiny === 'nothing') return 'The config accepts that, because of --no-verify.';
  const processor = file.endsWith('.json') ? readJsonObject(join(dir, file)) : {};
  const isClass = [processor.image_processor_type, processor.feature_extractor_type].includes(name);
  // If they turn out to differ, no model is written.
  return isClass && scrutiny === 'inputs too'
    ? "The config accepts that, since its pixel tensors agreed with Python's."
    : undefined;
}
