// A SOURCE, archive by archive. Whatever goes wrong with one costs no other its turn.

import { existsSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { makeFolder } from '../../formats/files/make-folder.js';
import { readManifest } from '../../formats/model-dir/manifest.js';
import { messageOf } from '../../sdk/handler/errors.js';
import type { Sample } from '../compare/samples.js';
import { exportPython } from '../export/environment.js';
import { scratchFolder } from '../models/archive/scratch.js';
import { findPythonInstall } from '../start/python.js';
import { workerFor } from '../start/route.js';
import { migrateModel } from './migrate-model.js';
import type { MigrateOptions } from './options.js';
import { reportOf, resultOf, type Report, type Result } from './report.js';
import { findArchives, named, shareSamples, unpack, type Archive } from './sources.js';
import { openWorkflow, runWorkflow, writeWorkflow, type Flow, type Workflow } from './workflow.js';

export async function migrate(source: string, given: MigrateOptions): Promise<Report> {
  // A graph is checked in this process.
  process.env.ORT_DISABLE_TELEMETRY = '1';
  const paths = findArchives(source);
  const workflows = new Map<string, Workflow | Error>();
  for (const path of paths.filter((own) => /\.war$/i.test(own)))
    workflows.set(path, await openWorkflow(path).catch((error: Error) => error));
  const members = [...workflows.values()].flatMap((own) => (own instanceof Error ? [] : own.nodes));
  const archives = await named([
    ...new Set([...paths, ...members.flatMap(({ path }) => path ?? [])]),
  ]);
  const { own, common } = shareSamples(given.samples, archives, given.contentType);
  const samplesOf = (archive: Archive): Sample[] =>
    (own.get(archive)?.length ? own.get(archive) : undefined) ?? common;

  const chosen = given.python && findPythonInstall(given.python)?.executable;
  let python: Promise<string> | undefined;
  const withPython = async (): Promise<MigrateOptions & { python: string }> => ({
    ...given,
    python: await (python ??= (chosen ? Promise.resolve(chosen) : exportPython()).then(announced)),
  });
  makeFolder(given.out);

  const results = new Map<Archive, Result>();
  const attempt = async (
    archive: Archive,
    work: () => Promise<Partial<Result> | undefined>,
  ): Promise<void> => {
    const taken = [archive.name, `${archive.name}.mar`]
      .map((name) => join(given.out, name))
      .find(existsSync);
    try {
      if (taken)
        throw new Error(
          `${taken} is there already, and was left as it is. Remove it, or choose another --out`,
        );
      const result = await work();
      if (result) results.set(archive, resultOf(archive, result));
    } catch (error) {
      const reason = messageOf(error).replace(/\.?$/, '.') + adviceOn(error, given);
      console.error(`[${archive.name}] ${reason}`);
      results.set(archive, resultOf(archive, { status: 'failed', reason }));
    }
  };
  const needed = (archive: Archive): Sample[] => {
    if (samplesOf(archive).length > 0) return samplesOf(archive);
    throw new Error(
      `It has no samples. Put them in a folder or a .jsonl file named ${archive.name}`,
    );
  };

  const flows = new Map<Archive, [Workflow, Flow]>();
  for (const archive of archives.filter(({ isWorkflow }) => isWorkflow)) {
    await attempt(archive, async () => {
      const workflow = workflows.get(archive.path) as Workflow | Error;
      if (workflow instanceof Error) throw workflow;
      const flow = await runWorkflow(workflow, samplesOf(archive), await withPython());
      if (samplesOf(archive).length === 0)
        flow.notes.push(
          `It has no samples, so its nodes have no tests. Put them in a folder or a .jsonl file named ${archive.name}.`,
        );
      flows.set(archive, [workflow, flow]);
      for (const { name, path } of workflow.nodes) {
        const model = archives.find((other) => other.path === path);
        const reached = (flow.cases.get(name) ?? []).flatMap(
          ({ name: from, parameters: [only, ...others] }) =>
            only && others.length === 0 ? { ...only, name: `${from} at ${name}` } : [],
        );
        if (model && reached.length > 0)
          own.set(model, [...(paths.includes(model.path) ? samplesOf(model) : []), ...reached]);
      }
      return undefined;
    });
  }
  for (const archive of archives.filter(({ isWorkflow }) => !isWorkflow)) {
    const work = scratchFolder();
    await attempt(archive, async () => {
      const home = await unpack(archive.path, work);
      if (!readManifest(home)?.model.handler)
        throw new Error(
          'It has no manifest that names a handler, as torch-model-archiver writes it',
        );
      if (workerFor(home) === 'node')
        return { status: 'unchanged', reason: 'It runs on this worker already' };
      return migrateModel(archive, home, needed(archive), await withPython());
    });
    rmSync(work, { recursive: true, force: true });
  }
  const fileOf = (path: string): string | undefined => {
    const packed = [...results].find(([archive]) => archive.path === path)?.[1].archive;
    return packed ? basename(packed) : undefined;
  };
  for (const [archive, [workflow, flow]] of flows)
    await attempt(archive, () => writeWorkflow(archive, workflow, flow, fileOf, given));
  return reportOf(archives.map((archive) => results.get(archive) as Result));
}

function announced(python: string): string {
  console.error(`Running the archives' own Python code, with ${python}`);
  return python;
}

function adviceOn(error: unknown, { python }: MigrateOptions): string {
  if (!/ModuleNotFoundError|ImportError/.test(messageOf(error))) return '';
  return python
    ? ` Install that in ${python}; migrate does not install an archive's requirements.`
    : ' Name the Python that serves it today with --python.';
}
