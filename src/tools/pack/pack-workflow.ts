import { basename, resolve } from 'node:path';
import { Contents } from '../models/archive/contents.js';
import { findHandlerFile, isFile, isPythonHandler } from '../../formats/model-dir/handler-name.js';
import { WORKFLOW_MANIFEST } from '../../formats/model-dir/manifest.js';
import { checkTarget, writeArchive } from '../models/archive/write.js';
import { isRecord } from '../../formats/values/record.js';
import { readYamlMapping } from '../../formats/values/yaml.js';
import { addExtraFiles } from '../models/extra-files.js';
import { checkName } from '../models/plan.js';
import { addLauncher, bundleInPlace, provenance } from './node-parts.js';

export interface WorkflowOptions {
  workflowName: string;
  specFile: string;
  handler?: string;
  extraFiles?: string;
  exportPath: string;
  force?: boolean;
}

/** Writes a `.war` whose function nodes run on Node. Returns its path. */
export async function packWorkflow(options: WorkflowOptions): Promise<string> {
  const { workflowName, specFile } = options;
  checkName(workflowName, 'workflow');
  const target = resolve(options.exportPath, `${workflowName}.war`);
  checkTarget(target, options.force ?? false);
  const functions = functionNodesOf(specFile);
  if (options.handler === undefined && functions.length > 0) {
    throw new Error(
      `${specFile} has the function nodes ${functions.join(', ')}. Name the file that exports them with --handler.`,
    );
  }

  const contents = new Contents();
  contents.add(basename(specFile), { path: specFile });
  if (options.extraFiles) addExtraFiles(contents, options.extraFiles);
  // The frontend needs a name even when no node is a function.
  const handler =
    options.handler === undefined ? 'none' : await addHandler(contents, options.handler);
  const workflow = { workflowName, specFile: basename(specFile), handler };
  contents.replace(WORKFLOW_MANIFEST, {
    text: JSON.stringify({ ...provenance('0.2.15'), workflow }, null, 2),
  });
  await writeArchive(contents, target, 'zip');
  return target;
}

async function addHandler(contents: Contents, file: string): Promise<string> {
  const path = findHandlerFile('.', file);
  if (!path && isPythonHandler('.', file)) {
    throw new Error(
      `${file} is Python. Port its functions to TypeScript, or pack the workflow with torch-workflow-archiver; its models can still run on Node.`,
    );
  }
  if (!path)
    throw new Error(`The handler ${file} is not a TypeScript or JavaScript file that exists`);
  contents.add(basename(path), { path });
  addLauncher(contents);
  return bundleInPlace(contents, basename(path));
}

/** The nodes of the graph that are not models. */
function functionNodesOf(specFile: string): string[] {
  try {
    if (!isFile(specFile)) throw new Error('it does not exist');
    const { models, dag } = readYamlMapping(specFile);
    if (!isRecord(models) || !isRecord(dag))
      throw new Error('it needs a "models" and a "dag" section');
    const nodes = Object.entries(dag).flatMap(([node, next]): unknown[] => {
      if (Array.isArray(next)) return [node, ...(next as unknown[])];
      throw new Error(`dag.${node} must be a list of nodes`);
    });
    return [...new Set(nodes.filter(Boolean).map(String))].filter(
      (node) => !Object.hasOwn(models, node),
    );
  } catch (cause) {
    throw new Error(`Cannot use the workflow spec ${specFile}: ${(cause as Error).message}`, {
      cause,
    });
  }
}
