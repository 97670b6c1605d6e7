// Fetches a Hugging Face model that has ONNX weights, once per revision.

import { createWriteStream, existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { ENCODER_FILE, isOnnxFile, USUAL_MODEL_FILES } from '../../formats/model-dir/model-file.js';
import { sentenceModuleFiles } from '../../formats/model-dir/sentence-modules.js';
import { readOnnxOutline } from '../../formats/onnx-file/onnx-outline.js';
import { makeFolder } from '../../formats/files/make-folder.js';
import { moveIntoCache } from '../system/move-into-cache.js';
import { clearLeftovers } from '../../formats/files/owned-folders.js';
import { cacheFolder, scratchFolder } from './archive/scratch.js';
import { needsEncoder } from './needs-encoder.js';
import { companionFiles } from '../../../handlers/catalogue.js';

export const MODEL_ID = /^\w[\w.-]*\/\w[\w.-]*$/;

export class NoOnnxWeights extends Error {}

interface Listing {
  sha: string;
  siblings: { rfilename: string }[];
}

/** Returns the folder that holds the model. Without a network, that is the last one fetched. */
export async function fetchHubModel(id: string): Promise<string> {
  if (!MODEL_ID.test(id)) throw new Error(`"hf:${id}" is not of the form hf:<org>/<name>`);
  const home = join(cacheFolder(), 'hub', id);
  const pointer = join(home, 'latest');
  clearLeftovers(home);
  let listing: Listing;
  try {
    listing = await listingOf(id);
  } catch (error) {
    if (!existsSync(pointer)) throw error;
    console.error(`${(error as Error).message}; using the copy fetched before`);
    return join(home, readFileSync(pointer, 'utf8'));
  }
  if (!/^\w+$/.test(listing.sha)) throw new Error(`The hub gave no revision for ${id}`);

  const dir = join(home, listing.sha);
  if (!existsSync(dir)) {
    makeFolder(home);
    const partial = join(scratchFolder(home, '.fetching-'), 'model');
    await downloadModel(id, listing, partial);
    moveIntoCache(partial, dir);
  }
  await addMissing(id, listing, dir, companionFiles());
  await addMissing(id, listing, dir, sentenceModuleFiles(dir));
  if (!existsSync(pointer) || readFileSync(pointer, 'utf8') !== listing.sha) {
    // Written in place, it would be left empty by a full disk.
    const next = join(scratchFolder(home, '.fetching-'), 'latest');
    writeFileSync(next, listing.sha);
    renameSync(next, pointer);
  }
  return dir;
}

/** Whether the hub has PyTorch weights for it too. Without a network, none can be had. */
export async function hasCheckpoint(id: string): Promise<boolean> {
  const listing = await listingOf(id).catch(() => undefined);
  const isWeights = /^(model.*\.safetensors|pytorch_model.*\.bin)$/;
  return listing?.siblings.some(({ rfilename }) => isWeights.test(rfilename)) ?? false;
}

/** Fetches those of a model's small files that it has, into a folder that lasts until this process exits. */
export async function fetchHubFiles(id: string, wanted: readonly string[]): Promise<string> {
  const { sha, siblings } = await listingOf(id);
  const dir = scratchFolder();
  for (const { rfilename: name } of siblings)
    if (wanted.includes(name)) await save(await get(`${id}/resolve/${sha}/${name}`), dir, name);
  return dir;
}

async function listingOf(id: string): Promise<Listing> {
  return (await (await get(`api/models/${id}`)).json()) as Listing;
}

async function save({ body }: Response, dir: string, name: string): Promise<void> {
  makeFolder(dirname(join(dir, name)));
  await pipeline(body ?? [], createWriteStream(join(dir, name)));
}

async function downloadModel(id: string, { sha, siblings }: Listing, dir: string): Promise<void> {
  const names = siblings.map(({ rfilename }) => rfilename);
  const atTop = names.filter((name) => isOnnxFile(name) && !name.includes('/'));
  const model =
    USUAL_MODEL_FILES.find((name) => names.includes(name)) ??
    (atTop.length === 1 ? atTop[0] : undefined);
  if (!model) {
    throw new NoOnnxWeights(
      `${id} has no ONNX weights. Run "torchserve-node export ${id} --out DIR", and name that folder instead.`,
    );
  }
  const download = async (name: string): Promise<void> => {
    const response = await get(`${id}/resolve/${sha}/${name}`);
    const megabytes = Number(response.headers.get('content-length')) / 1e6;
    console.error(
      `Fetching ${id}/${name}${megabytes >= 1 ? ` (${Math.round(megabytes)} MB)` : ''}`,
    );
    await save(response, dir, name);
  };
  const beside = (name: string): string => posix.join(posix.dirname(model), name);
  await download(model);
  const encoder = beside(ENCODER_FILE);
  const isPair =
    names.includes(encoder) && (model.includes('decoder') || needsEncoder(join(dir, model)));
  if (isPair) await download(encoder);
  const graphs = isPair ? [model, encoder] : [model];
  for (const data of graphs.flatMap((graph) => readOnnxOutline(join(dir, graph)).externalData))
    await download(beside(data));
}

/** Fetches those of the files that the model has. A copy that an earlier release fetched may lack some. */
async function addMissing(
  id: string,
  listing: Listing,
  dir: string,
  names: string[],
): Promise<void> {
  for (const { rfilename: name } of listing.siblings) {
    const path = join(dir, name);
    if (!names.includes(name) || existsSync(path)) continue;
    console.error(`Fetching ${id}/${name}`);
    const response = await get(`${id}/resolve/${listing.sha}/${name}`);
    const partial = join(scratchFolder(dirname(dir), '.fetching-'), 'file');
    await pipeline(response.body ?? [], createWriteStream(partial));
    makeFolder(dirname(path));
    renameSync(partial, path);
  }
}

async function get(path: string): Promise<Response> {
  const { HF_ENDPOINT: endpoint, HF_TOKEN: token } = process.env;
  const url = `${(endpoint || 'https://huggingface.co').replace(/\/$/, '')}/${path}`;
  const response = await fetch(url, {
    headers: token ? { authorization: `Bearer ${token}` } : {},
  }).catch((error: unknown) => {
    const { message, cause } = error as Error;
    throw new Error(`Cannot reach ${url}: ${cause instanceof Error ? cause.message : message}`);
  });
  if (response.ok) return response;
  const hint =
    response.status < 500 ? '. Check the name; a private or gated model needs HF_TOKEN' : '';
  throw new Error(`${url} answered ${response.status}${hint}`);
}
