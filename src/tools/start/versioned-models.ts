// The frontend knows nothing of versioned bundles, and takes any file but a `.mar` for a tarball.
// So it is given a temporary model directory in the place of each.

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { MODEL_MANIFEST } from '../../formats/model-dir/manifest.js';
import { locateModel } from '../models/locate.js';
import { linkModel } from '../models/prepare.js';
import {
  bundlesBelow,
  holdsVersions,
  isFolder,
  isModelItself,
} from '../models/versions/versions.js';
import type { FrontendFlags } from './java-command.js';
import type { FrontendConfig } from './properties.js';

/** The flags to start the frontend with. They are unchanged unless a model is a bundle. */
export async function withVersionsOpened<Flags extends FrontendFlags>(
  flags: Flags,
  config: FrontendConfig,
): Promise<Flags> {
  const store = flags.modelStore ?? config.get('model_store');
  // A snapshot replaces the list of models.
  if (!store || !isFolder(store) || config.snapshot) return flags;
  const named = flags.models ?? [config.get('load_models') ?? ''];
  const specs = named.flatMap((list) => list.split(',').map((spec) => spec.trim())).filter(Boolean);
  const listed = specs.join().toLowerCase() === 'all' ? modelsIn(store) : specs;

  const models: string[] = [];
  for (const spec of listed) models.push((await opened(spec, resolve(store))) ?? spec);
  if (models.every((spec, index) => spec === listed[index])) return flags;
  if (flags.configSnapshots) {
    console.error(
      'No config snapshots are kept: they could not be restored, since a bundle is served from a temporary folder',
    );
  }
  return { ...flags, models, configSnapshots: false };
}

/** What the frontend loads for `all`, with a project's bundles in the place of its folder. */
function modelsIn(store: string): string[] {
  const paths = readdirSync(store)
    .filter((name) => !name.startsWith('.'))
    .sort()
    .map((name) => join(store, name))
    .filter((path) => /\.(mar|model|tar\.gz)$/.test(path) || isFolder(path))
    .flatMap((path) => bundlesOfProject(path) ?? path);
  // The frontend would take them for versions of one model.
  const twins = paths.filter((a) => paths.some((b) => a !== b && basename(a) === basename(b)));
  if (twins.length > 0) {
    throw new Error(
      `Models of different projects share a name: ${twins.join(', ')}. List them in --models, as NAME=PROJECT/NAME.`,
    );
  }
  return paths.map((path) => relative(store, path));
}

function bundlesOfProject(path: string): string[] | undefined {
  const bundles = isModelItself(path) || holdsVersions(path) ? [] : bundlesBelow(path);
  return bundles.length > 0 ? bundles : undefined;
}

async function opened(spec: string, store: string): Promise<string | undefined> {
  const [, prefix = '', url = spec] = /^([^=/]+=)(.+)$/.exec(spec) ?? [];
  const path = [resolve(store, url), resolve(url)].find((candidate) => existsSync(candidate));
  if (!path || !(isFolder(path) || /\.zip$/i.test(path))) return undefined;
  // The frontend finds this one by itself.
  if (dirname(path) === store && isFile(join(path, MODEL_MANIFEST))) return undefined;
  const bundles = bundlesOfProject(path);
  if (bundles) throw new Error(`Name one of the bundles in ${url}: ${bundles.join(', ')}`);
  const source = await locateModel(path);
  return source.version === undefined ? undefined : prefix + linkModel(source).dir;
}
