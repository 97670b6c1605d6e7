import { join } from 'node:path';
import { readJsonFile } from '../values/json-file.js';
import { isRecord } from '../values/record.js';

export const MODEL_MANIFEST = 'MAR-INF/MANIFEST.json';
export const WORKFLOW_MANIFEST = 'WAR-INF/MANIFEST.json';

/** Where a standalone archive keeps Node and the worker. */
export const RUNTIME_FOLDER = 'torchserve-node-runtime';

export interface ManifestModel {
  modelName?: string;
  modelVersion?: string;
  handler?: string;
  serializedFile?: string;
  configFile?: string;
  modelFile?: string;
  requirementsFile?: string;
}

export interface Manifest {
  createdOn?: string;
  runtime?: string;
  model: ManifestModel;
  archiverVersion?: string;
}

/** Null when the folder has none, as a workflow's function nodes do not. */
export function readManifest(modelDir: string): Manifest | null {
  const manifest = readJsonFile(join(modelDir, MODEL_MANIFEST));
  if (manifest === undefined) return null;
  if (!isRecord(manifest) || !isRecord(manifest.model)) {
    throw new Error(`${MODEL_MANIFEST} has no "model" object`);
  }
  for (const key of ['modelName', 'handler', 'serializedFile', 'configFile']) {
    if (typeof (manifest.model[key] ?? '') !== 'string') {
      throw new Error(`model.${key} in ${MODEL_MANIFEST} must be a string`);
    }
  }
  return manifest as unknown as Manifest;
}

/** The handler file of an unpacked `.war`. */
export function readWorkflowHandler(workflowDir: string): string | undefined {
  const manifest = readJsonFile(join(workflowDir, WORKFLOW_MANIFEST));
  const handler = isRecord(manifest) && isRecord(manifest.workflow) && manifest.workflow.handler;
  return typeof handler === 'string' ? handler : undefined;
}
