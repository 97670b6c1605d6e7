import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import { createNodeResolver, importX } from 'eslint-plugin-import-x';
import globals from 'globals';
import typescript from 'typescript-eslint';

/**
 * The folders, from the bottom up. Each may import from the rows before its own, and never from its
 * neighbours in a row. docs/reference/architecture.md gives the reasons.
 */
export const LAYERS = [
  ['protocol'],
  ['src/formats/files', 'src/formats/tensor'],
  ['src/formats/values'],
  ['src/formats/onnx-file', 'src/formats/model-dir'],
  ['src/sdk/metrics'],
  ['src/sdk/handler'],
  ['src/inference/onnx', 'src/inference/openai'],
  ['src/inference/text', 'src/inference/vision', 'src/inference/audio'],
  ['src/inference/generation'],
  ['src/inference/speech'],
  ['src/public'],
  ['handlers'],
  ['replies', 'handler-code', 'energy', 'monitoring', 'tracing'].map(inWorker),
  ['src/worker/envelopes'],
  ['src/worker/batch'],
  ['src/worker/load'],
  ['src/worker/*.ts'],
  ['src/tools/system'],
  ['src/tools/models'],
  ['src/tools/worker-client'],
  ['pack', 'dev', 'probe', 'init', 'measure', 'testing', 'triton', 'start'].map(inTools),
  ['compare'].map(inTools),
  ['export'].map(inTools),
  ['migrate', 'optimize'].map(inTools),
  ['src/cli'],
];

function inWorker(name) {
  return `src/worker/${name}`;
}

function inTools(name) {
  return `src/tools/${name}`;
}

const glob = (folder) => (folder.endsWith('.ts') ? folder : `${folder}/**`);
const forbid = (target, from, message) => ({ target, from: from.map(glob), message });

const zones = [
  ...LAYERS.flatMap((row, level) =>
    row.map((folder) =>
      forbid(
        glob(folder),
        [...LAYERS.slice(level).flat(), 'bench', 'test', 'scripts', 'examples'].filter(
          (other) => other !== folder,
        ),
        `${folder} may import only from the layers below it: see LAYERS in eslint.config.js.`,
      ),
    ),
  ),
  forbid('src/{formats,sdk,inference}/**', ['protocol'], 'Only the worker knows the socket.'),
  forbid(
    ['handlers/!(catalogue|task).ts', 'handlers/parts/**', 'examples/**'],
    ['protocol', 'src/!(public)'],
    'A built-in handler or an example uses only the public API.',
  ),
];

const layerRules = {
  files: ['{protocol,src,handlers,examples}/**/*.ts'],
  plugins: { 'import-x': importX },
  settings: {
    'import-x/resolver-next': [createNodeResolver({ extensionAlias: { '.js': ['.ts', '.js'] } })],
  },
  rules: {
    'import-x/no-restricted-paths': ['error', { basePath: import.meta.dirname, zones }],
    'no-restricted-syntax': [
      'error',
      { selector: 'TSImportType', message: 'Use "import type", which is held to the layers.' },
      {
        selector: '[source.value=/^torchserve-node/]',
        message: 'Import by path, which is held to the layers.',
      },
    ],
  },
};

/** They import the package as its users do. */
const handlerRules = {
  files: ['{handlers,examples}/**/*.ts'],
  rules: {
    'no-restricted-syntax': [
      'error',
      { selector: '[source.value="torchserve-node/testing"]', message: 'That is for tests.' },
    ],
  },
};

export default defineConfig(
  { ignores: ['dist', '.cache', 'test/fixtures/released'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['{protocol,src,handlers,bench,examples}/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  layerRules,
  handlerRules,
);
