// A `.war`. Its samples are sent through its nodes, which shows what each model and each function is given.

import { mkdirSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isFile } from '../../formats/model-dir/handler-name.js';
import { readManifest, WORKFLOW_MANIFEST } from '../../formats/model-dir/manifest.js';
import { readModelConfig } from '../../formats/model-dir/model-config.js';
import { readJsonObject } from '../../formats/values/json-file.js';
import { isRecord } from '../../formats/values/record.js';
import { decodeText } from '../../formats/values/text.js';
import { readYamlMapping } from '../../formats/values/yaml.js';
import { fieldOf } from '../../sdk/handler/body.js';
import { messageOf } from '../../sdk/handler/errors.js';
import type { Sample } from '../compare/samples.js';
import { openSide } from '../compare/sides/open-side.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { shellQuote } from '../models/curl-line.js';
import { workerFor } from '../start/route.js';
import { recordingText, type CaseToWrite, type Parameter } from '../testing/recording.js';
import type { MigrateOptions } from './options.js';
import type { Result } from './report.js';
import { unpack, type Archive } from './sources.js';
import { isAnswered } from './watching/observation.js';
import { Watcher, type Subject } from './watching/watcher.js';
import { functionText, withImports } from './writing/handler-text.js';
import { copySources, filesBelow, someOf, writeInto, writeScaffolding } from './writing/project.js';
import { functionTests, recordingOf } from './writing/test-text.js';

const MOST_SAMPLES = 64;
const REASON = 'it is a function node, whose Python has no model to watch';

export interface Workflow {
  home: string;
  name: string;
  specFile: string;
  handler: string;
  /** Each after its parents. A model's `path` is undefined if its archive was not found. */
  nodes: { name: string; parents: string[]; url?: string; path?: string }[];
}

export async function openWorkflow(path: string): Promise<Workflow> {
  const home = await unpack(path, scratchFolder());
  const manifest = readJsonObject(join(home, WORKFLOW_MANIFEST));
  const [name, specFile, handler] = ['workflowName', 'specFile', 'handler'].map((key) =>
    fieldOf(manifest, 'workflow', key),
  );
  if (typeof name !== 'string' || typeof specFile !== 'string' || !isFile(join(home, specFile)))
    throw new Error(`Its ${WORKFLOW_MANIFEST} names no workflow, or no spec that it holds`);
  const { models, dag } = readYamlMapping(join(home, specFile));
  if (!isRecord(dag)) throw new Error(`Its ${specFile} has no "dag" section`);
  const edges = Object.entries(dag).map(
    ([from, to]) => [from, [to ?? []].flat().filter(Boolean).map(String)] as const,
  );
  // TorchServe looks in the model store, which is often the workflow's own folder, or lies beside it.
  const stores = [
    home,
    dirname(path),
    ...['model_store', 'model-store'].map((store) => join(dirname(path), '..', store)),
  ];
  const waiting = [...new Set(edges.flatMap(([from, to]) => [from, ...to]))].map((node) => {
    const url = fieldOf(models, node, 'url');
    const parents = edges.filter(([, to]) => to.includes(node)).map(([from]) => from);
    if (typeof url !== 'string') return { name: node, parents };
    return {
      name: node,
      parents,
      url,
      path: stores.map((store) => resolve(store, basename(url))).find(isFile),
    };
  });
  const nodes: Workflow['nodes'] = [];
  while (waiting.length > 0) {
    const at = waiting.findIndex(({ parents }) =>
      parents.every((parent) => nodes.some((node) => node.name === parent)),
    );
    if (at < 0) throw new Error(`The dag of its ${specFile} has a circle`);
    nodes.push(...waiting.splice(at, 1));
  }
  return { home, name, specFile, handler: String(handler), nodes };
}

export interface Flow {
  /** What each node was given and gave, by its name. */
  cases: Map<string, CaseToWrite[]>;
  notes: string[];
}

/** A node that fails stops the samples that need it, and no others. */
export async function runWorkflow(
  workflow: Workflow,
  samples: readonly Sample[],
  options: MigrateOptions & { python: string },
): Promise<Flow> {
  const flow: Flow = { cases: new Map(), notes: [] };
  for (const node of workflow.nodes) {
    const asked = samples.slice(0, MOST_SAMPLES).flatMap((sample) => {
      const given = node.parents.map(
        (parent) => flow.cases.get(parent)?.find(({ name }) => name === sample.name)?.answer,
      );
      const parameters = node.parents.map((parent, at) => ({
        name: given.length > 1 ? parent : 'body',
        contentType: '',
        body: given[at] as Buffer,
      }));
      return given.includes(undefined)
        ? []
        : {
            name: sample.name,
            parameters: given.length > 0 ? parameters : [{ ...sample, name: 'body' }],
          };
    });
    if (asked.length === 0) continue;
    console.error(`[${workflow.name}] Sending ${asked.length} sample(s) through ${node.name}`);
    try {
      const answers = await answersOf(workflow, node, asked, options);
      flow.cases.set(
        node.name,
        asked.flatMap((one, at) =>
          answers[at] ? { ...one, isSample: true, isStaged: false, answer: answers[at] } : [],
        ),
      );
      if (!answers.some(Boolean))
        flow.notes.push(
          `Its node ${node.name} answers none of the samples, so nothing is recorded from there on.`,
        );
    } catch (error) {
      flow.notes.push(`Nothing is recorded from its node ${node.name} on. ${messageOf(error)}`);
    }
  }
  return flow;
}

async function answersOf(
  { home, handler }: Workflow,
  { name, url, path }: Workflow['nodes'][number],
  asked: { name: string; parameters: Parameter[] }[],
  options: MigrateOptions & { python: string },
): Promise<(Buffer | undefined)[]> {
  if (url && !path) throw new Error(`Its model ${url} is not beside the workflow`);
  const work = scratchFolder();
  const dir = path ? await unpack(path, work) : home;
  const manifest = path ? readManifest(dir) : null;
  const subject: Subject = {
    name,
    dir,
    handler: manifest?.model.handler ?? `${handler}:${name}`,
    config: readModelConfig(dir, manifest),
  };
  const side = path && workerFor(dir) === 'node' ? await openSide(dir, options) : undefined;
  const watcher = side ? undefined : new Watcher(options.python, subject, options.timeout);
  try {
    await watcher?.load();
    const answers: (Buffer | undefined)[] = [];
    for (const one of asked) {
      const request = { ...(one.parameters[0] as Parameter), name: one.name };
      const [own] = (await side?.send([request])) ?? [];
      const seen = await watcher?.send(request, 'sample', {}, one.parameters);
      answers.push(
        seen
          ? isAnswered(seen)
            ? seen.body
            : undefined
          : own?.status === 200
            ? own.body
            : undefined,
      );
    }
    return answers;
  } finally {
    watcher?.close();
    await side?.close();
    rmSync(work, { recursive: true, force: true });
  }
}

/** @param fileOf The new archive's file name for a model's old archive, if it has one. */
export async function writeWorkflow(
  archive: Archive,
  workflow: Workflow,
  { cases, notes }: Flow,
  fileOf: (path: string) => string | undefined,
  { out, packageRoot }: MigrateOptions,
): Promise<Partial<Result>> {
  const { home, name, specFile, handler, nodes } = workflow;
  const functions = nodes.filter(({ url }) => !url).map((node) => node.name);
  let spec = decodeText(readFileSync(join(home, specFile))) ?? '';
  const renamed = nodes.flatMap(({ url = '', path }) => {
    const file = path && fileOf(path);
    return file && file !== url ? [[url, file] as const] : [];
  });
  if (functions.length === 0 || workerFor(home) === 'node') {
    const advice = renamed.map(
      ([url, file]) => `Its spec names ${url}, so store ${file} under that name.`,
    );
    return {
      status: 'unchanged',
      reason: 'It has no function node in Python',
      notes: [...notes, ...advice],
    };
  }
  for (const [url, file] of renamed) spec = spec.replaceAll(url, file);

  const stage = scratchFolder(out, '.migrating-');
  const [dir, project] = [join(stage, archive.name), join(out, archive.name)];
  mkdirSync(dir);
  const recorded = functions.filter((node) => cases.get(node)?.length);
  const pack = `torchserve-node pack --workflow --workflow-name ${shellQuote(name)} --spec-file ${shellQuote(specFile)} --handler nodes.ts`;
  const heading = `The function nodes of ${specFile}. Between nodes, a value is bytes, and a node with several parents gets an object of those by their names.`;
  writeInto(dir, {
    [specFile]: spec,
    'nodes.ts': withImports(
      heading,
      functions.map((node) => functionText(node, REASON)).join('\n\n'),
    ),
    ...(recorded.length > 0 && { 'nodes.test.ts': functionTests(recorded, 'nodes') }),
    ...Object.fromEntries(
      recorded.map((node) => [recordingOf(node), recordingText(someOf(cases.get(node) ?? []))]),
    ),
  });
  copySources(home, dir, filesBelow(home), []);
  await writeScaffolding(dir, archive.name, packageRoot);
  renameSync(dir, project);
  return {
    status: 'unfinished',
    handler: 'nodes.ts',
    project,
    stages: functions.map((node) => ({ stage: node, reason: REASON })),
    notes: [
      ...notes,
      `The old workflow keeps running ${handler} on Python, beside new models too. Once its nodes are ported, pack it in ${project} with: ${pack}`,
    ],
  };
}
