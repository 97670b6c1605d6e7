// One archive: watched, written anew, proved, and packed.

import { mkdirSync, renameSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readManifest } from '../../formats/model-dir/manifest.js';
import type { Sample } from '../compare/samples.js';
import { identityOf, readOwnConfig } from '../export/carry-over.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { packModel } from '../pack/pack-model.js';
import { unmatchedOf, type Design } from './design.js';
import { designHandler } from './designing/design-handler.js';
import type { MigrateOptions } from './options.js';
import { compareWithOld, probe, withNewSide, type Probing } from './prove.js';
import type { Result } from './report.js';
import type { Archive } from './sources.js';
import { observe, type Study } from './watching/observe.js';
import { Watcher } from './watching/watcher.js';
import { migratedConfig } from './writing/config.js';
import {
  copySources,
  filesBelow,
  HANDLER_FILE,
  writeHandler,
  writeManifest,
  writeScaffolding,
  writeTests,
} from './writing/project.js';

/** @param home The archive, unpacked. Its handler may write there. */
export async function migrateModel(
  { name, path }: Archive,
  home: string,
  samples: readonly Sample[],
  options: MigrateOptions & { python: string },
): Promise<Partial<Result>> {
  const { out, python, command, packageRoot, tolerance } = options;
  const old = readManifest(home)?.model ?? {};
  const source = { kind: 'module', weights: home, name: old.modelName ?? name, home } as const;
  const [own, identity, sources] = [
    old.configFile ? readOwnConfig(source) : undefined,
    identityOf(source),
    filesBelow(home),
  ];
  const stage = scratchFolder(out, '.migrating-');
  const dir = join(stage, name);
  mkdirSync(dir);
  try {
    const watcher = new Watcher(
      python,
      {
        name: source.name,
        dir: home,
        handler: old.handler ?? 'handler.py',
        config: own?.values ?? {},
      },
      options.timeout,
    );
    let study: Study;
    let design: Design;
    try {
      console.error(`[${name}] Watching ${old.handler} answer ${samples.length} sample(s)`);
      await watcher.load();
      study = await observe(watcher, samples);
      console.error(`[${name}] Writing the new model`);
      design = await designHandler({ watcher, study, home, dir, command });
    } finally {
      watcher.close();
    }

    const { observations } = study;
    const isSampling = design.shape.kind === 'generator' && design.shape.samples;
    const reads =
      design.shape.kind === 'generator' ? 'generation' : study.readsPictures ? 'images' : 'text';
    const origin = `${old.handler} of ${basename(path)}`;
    const serveWith = (handler: string, settings: Design['settings']): string[] => {
      const { text, lost } = migratedConfig(own, reads, settings);
      writeManifest(dir, identity, handler, text);
      return lost;
    };
    const unmatched = unmatchedOf(design);
    const builtIn = unmatched.length === 0 ? design.builtIn : undefined;
    let [handler, lost] = [HANDLER_FILE, new Array<string>()];
    if (builtIn) {
      lost = serveWith(builtIn.handler, builtIn.settings);
      const probing = await withNewSide(dir, name, options, (side) =>
        probe(side, observations, tolerance),
      ).catch(() => undefined);
      if (probing?.differences.length === 0) handler = builtIn.handler;
    }
    if (handler === HANDLER_FILE) {
      lost = serveWith(handler, design.settings);
      writeHandler(dir, design, origin, isSampling && unmatched.length === 0);
    }

    let result: Partial<Result> = { status: 'unfinished', stages: unmatched };
    if (unmatched.length === 0) {
      console.error(`[${name}] Comparing it with the old one`);
      const failing = new Set(
        observations.filter(({ status }) => status >= 500).map(({ request }) => request),
      );
      const sound = samples.filter((sample) => !failing.has(sample));
      const before = {
        dir: home,
        name: basename(path),
        python,
        recorded: isSampling ? observations : undefined,
      };
      const [comparison, probing] = await withNewSide(
        dir,
        `${name}/`,
        options,
        async (side) =>
          [
            await compareWithOld(before, side, sound, options),
            await probe(side, observations, tolerance),
          ] as const,
      );
      const agrees = comparison.agrees && probing.differences.length === 0;
      result = {
        status: agrees ? 'migrated' : 'differs',
        comparison,
        probes: { tried: probing.tried, differences: probing.differences },
      };
      lost.push(...lossesOf(study, probing, design));
      if (sound.length < samples.length)
        design.notes.push(
          `Python fails on ${samples.length - sound.length} of the samples, which prove nothing.`,
        );
      if (isSampling) {
        design.notes.push(
          'It samples, so both sides were compared with sampling turned off, and Python was not timed. Its texts follow the same settings, and other random numbers.',
        );
        writeHandler(dir, design, origin);
      }
    }

    const archive =
      result.status === 'migrated'
        ? await packModel(dir, { exportPath: stage, archiveFormat: 'default', packageRoot })
        : undefined;
    if (!archive) copySources(home, dir, sources, [old.configFile, old.serializedFile]);
    if (handler === HANDLER_FILE) {
      writeTests(
        dir,
        design,
        unmatched.map(({ reason }) => reason),
      );
      await writeScaffolding(dir, name, packageRoot);
    }
    const [project, packed] = [join(out, name), join(out, `${name}.mar`)];
    renameSync(dir, project);
    if (archive) renameSync(archive, packed);
    const notes = [...design.notes, ...notesOn(study)];
    return {
      ...result,
      modelName: identity.modelName,
      version: identity.modelVersion,
      handler,
      project,
      archive: archive ? packed : null,
      lost,
      notes,
    };
  } finally {
    rmSync(stage, { recursive: true, force: true });
  }
}

function lossesOf(
  { observations, description }: Study,
  probing: Probing,
  { shape }: Design,
): string[] {
  const { explains, ownSteps } = description;
  const occludes =
    shape.kind === 'stages'
      ? shape.explains
      : shape.kind === 'twin' && shape.base === 'TextClassifier';
  return [
    ...new Set(observations.flatMap(({ lost }) => lost)),
    ...(explains
      ? [
          occludes
            ? '/explanations uses occlusion, so its numbers are not those of gradients.'
            : '/explanations is not carried over.',
        ]
      : []),
    ...(ownSteps.includes('describe_handle')
      ? ['Its own description of the model is not carried over.']
      : []),
    ...probing.lost,
  ];
}

function notesOn({ description: { unreached } }: Study): string[] {
  if (unreached.length === 0) return [];
  const lines = new Map<string, string[]>();
  for (const [file = '', line = ''] of unreached.map((place) => place.split(':')))
    lines.set(file, [...(lines.get(file) ?? []), line]);
  const places = [...lines].map(([file, own]) => `${own.join(', ')} of ${file}`).join('; ');
  return [
    `No request reached line ${places}. What happens there is not carried over, so give a sample that does if it matters.`,
  ];
}
