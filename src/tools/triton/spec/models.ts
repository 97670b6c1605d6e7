// `triton config`: configs from a YAML spec, for models that have no ONNX signature.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FAILSAFE_SCHEMA, load, mergeTag, nullCoreTag } from 'js-yaml';
import { Contents } from '../../models/archive/contents.js';
import { isFile } from '../../../formats/model-dir/handler-name.js';
import { decodeText } from '../../../formats/values/text.js';
import { checkName } from '../../models/plan.js';
import { CONFIG_FILE } from '../pbtxt/config-read.js';
import type { TritonConfig } from '../pbtxt/config-schema.js';
import { formatConfig } from '../pbtxt/config-write.js';
import { existingConfig, publish } from '../publish.js';
import { KEEP_FILE, versionsOf } from '../repository.js';
import {
  INSTANCE_KINDS,
  instanceGroups,
  parseVersionPolicy,
  VERSION_POLICIES,
  type Instances,
} from '../serving.js';
import { KINDS, type KindResult } from './kinds.js';
import { Section, wholeOf } from './section.js';

// Every value stays text until its key says what it is. Otherwise a column named `no` would be
// false, and a parameter of 1.0 would be 1.
const schema = FAILSAFE_SCHEMA.withTags(mergeTag, nullCoreTag);

interface SpecModel extends KindResult {
  name: string;
  version: number | undefined;
}

/** Returns a line for each model. Nothing is written unless the whole spec is sound. */
export function writeSpec(path: string, { out, force }: { out: string; force?: boolean }): string {
  const models = readSpec(path).map(
    ({ name, version: given, config, files: extras = {}, needs }) => {
      const modelDir = join(out, name);
      existingConfig(modelDir, config.backend ?? '', force);
      const version = given ?? versionsOf(modelDir).at(-1) ?? 1;
      const versionDir = join(modelDir, String(version));
      const files = new Contents();
      files.add(CONFIG_FILE, { text: formatConfig(config) });
      if (!existsSync(versionDir)) files.add(`${version}/${KEEP_FILE}`, { text: '' });
      for (const [file, text] of Object.entries(extras)) files.add(`${version}/${file}`, { text });
      return { name, files, modelDir, needed: needs && join(versionDir, needs) };
    },
  );
  publish(out, models);
  return models
    .map(
      ({ modelDir, needed }) =>
        `Wrote ${modelDir}${needed && !existsSync(needed) ? `; it still needs ${needed}` : ''}`,
    )
    .join('\n');
}

function readSpec(path: string): SpecModel[] {
  if (!isFile(path)) throw new Error(`There is no file ${path}`);
  try {
    const text = decodeText(readFileSync(path));
    if (text === undefined) throw new Error('it is not UTF-8 text');
    const top = new Section(load(text, { schema }), 'the spec');
    const listed = top.keys.includes('models');
    const sections = listed ? listedModels(top) : [top];
    const models = sections.map(readModel);
    const twice = repeated(models.map(({ name }) => name));
    if (twice !== undefined) throw new Error(`two models are named ${twice}`);
    return models;
  } catch (cause) {
    throw new Error(`Cannot use ${path}: ${(cause as Error).message}`, { cause });
  }
}

function listedModels(top: Section): Section[] {
  const items = top.optional('models', 'a list of models', (value) =>
    Array.isArray(value) && value.length > 0 ? (value as unknown[]) : undefined,
  );
  top.refuseOthers();
  return (items ?? top.missing('models')).map((item, index) => {
    const name = new Section(item, `model ${index + 1}`).text('name');
    return new Section(item, `model ${name ?? index + 1}`);
  });
}

function readModel(model: Section): SpecModel {
  const name = model.text('name') ?? model.missing('name');
  checkName(name, 'model');
  const kinds = Object.keys(KINDS) as (keyof typeof KINDS)[];
  const kind = model.choice('kind', kinds) ?? model.missing(`kind, one of ${kinds.join(', ')},`);
  const size = model.whole('max_batch_size', 0) ?? 0;
  const result = KINDS[kind](model, size > 0);

  const extra = model.section('parameters');
  const clash = extra.keys.find((key) => Object.hasOwn(result.parameters ?? {}, key));
  if (clash) throw new Error(`${extra.where}: ${clash} belongs beside kind, one level up`);
  const parameters = [
    ...Object.entries(result.parameters ?? {}),
    ...extra.keys.map((key) => [key, extra.text(key) ?? ''] as const),
  ];
  const [group] = result.config.instance_group ?? [];
  const config: TritonConfig = {
    ...result.config,
    name,
    max_batch_size: size,
    instance_group:
      instanceGroups(readInstances(model.section('instances')), group) ??
      result.config.instance_group,
    version_policy: model.optional('version_policy', VERSION_POLICIES, (value) =>
      parseVersionPolicy(String(value)),
    ),
    parameters: Object.fromEntries(
      parameters.map(([key, value]) => [key, { string_value: value }]),
    ),
  };
  for (const side of ['input', 'output'] as const) {
    const names = (config[side] ?? []).map((tensor) => tensor.name ?? '');
    if (names.includes('')) throw new Error(`${model.where}: an ${side} would have no name`);
    const twice = repeated(names);
    if (twice !== undefined)
      throw new Error(`${model.where}: two ${side}s would be named ${twice}`);
  }
  const version = model.whole('version', 1);
  model.refuseOthers();
  return { ...result, name, version, config };
}

function readInstances(section: Section): Instances {
  const instances = {
    count: section.whole('count', 1),
    kind: section.choice('kind', INSTANCE_KINDS),
    gpus: section.optional('gpus', 'a list of GPU numbers', (value) => {
      const gpus = [value].flat().map((gpu) => wholeOf(gpu, 0));
      return gpus.length > 0 && gpus.every((gpu) => gpu !== undefined) ? gpus : undefined;
    }),
  };
  section.refuseOthers();
  return instances;
}

function repeated(names: string[]): string | undefined {
  return names.find((name, index) => names.indexOf(name) !== index);
}
