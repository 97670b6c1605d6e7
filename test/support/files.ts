import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/torchserve-node.js');
export const fixture = (name) => join(ROOT, 'test/fixtures', name);
export const readFixture = (name) => JSON.parse(readFileSync(fixture(name), 'utf8'));

/** Other people's data, which is kept beside the checkout. CI insists on it. */
export const sharedData = (name) => join(ROOT, '../shared/data', name);
export const hasSharedData = existsSync(sharedData('')) || process.env.REQUIRE_SHARED_DATA === '1';

/** A new folder. A file is given as its text, its bytes, or `{ copy: path }`. */
export function folderWith(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 't')));
  for (const [name, content] of Object.entries<string | Buffer | { copy: string }>(files)) {
    const path = join(dir, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === 'string' || Buffer.isBuffer(content)) writeFileSync(path, content);
    else cpSync(content.copy, path, { recursive: true });
  }
  return dir;
}

/** A model directory with a manifest. `from` is a fixture model, and `config` is the YAML's content. */
export function modelDir({
  from = '',
  handler = 'handler.ts',
  config = undefined,
  files = {},
  name = 'model',
}) {
  const model = {
    modelName: name,
    modelVersion: '1.0',
    handler,
    serializedFile: from ? 'model.onnx' : undefined,
    configFile: config && 'config.yaml',
  };
  return folderWith({
    ...(from && { '.': { copy: fixture(`models/${from}`) } }),
    ...(config && { 'config.yaml': typeof config === 'string' ? config : JSON.stringify(config) }),
    'MAR-INF/MANIFEST.json': JSON.stringify({ runtime: 'python', model }),
    ...files,
  });
}

/** A model directory around one of the fixture handlers, as in `scripted.ts:stream`. */
export function fixtureModel(handler, config = undefined, name = 'model') {
  const [file] = handler.split(':');
  return modelDir({
    handler,
    config,
    name,
    files: { [file]: { copy: fixture(`handlers/${file}`) } },
  });
}
