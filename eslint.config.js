import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

const BELOW_HANDLER = ['bodies', 'metrics', 'archive'];
const BELOW_SERVICE = [...BELOW_HANDLER, 'energy', 'handler', 'bundle', 'protocol'];

/** Which folders each may import from, besides itself. docs/architecture.md gives the reasons. */
const LAYERS = {
  protocol: [],
  'src/bodies': [],
  'src/metrics': ['bodies'],
  'src/archive': ['bodies'],
  'src/energy': BELOW_HANDLER,
  'src/handler': BELOW_HANDLER,
  'src/onnx': [...BELOW_HANDLER, 'handler'],
  'src/text': [...BELOW_HANDLER, 'handler', 'onnx'],
  'src/vision': [...BELOW_HANDLER, 'handler', 'onnx'],
  'src/service': [...BELOW_SERVICE, 'handlers'],
  'src/worker': [...BELOW_SERVICE, 'service'],
  'src/client': ['protocol', 'archive', 'metrics'],
  'src/models': ['bodies', 'archive', 'handlers'],
  'src/pack': ['bodies', 'archive', 'bundle', 'models', 'handlers'],
  'src/export': ['bodies', 'archive', 'models', 'handlers'],
  'src/testing': [...BELOW_SERVICE, 'service', 'client', 'models'],
  'src/probe': ['protocol', 'archive', 'metrics', 'client', 'models'],
  'src/init': ['models'],
  'src/dev': ['protocol', 'archive', 'metrics', 'client', 'models'],
  'src/torchserve': [...BELOW_HANDLER, 'models', 'handlers'],
  'src/triton': ['bodies', 'archive', 'models', 'onnx'],
  'src/measure': ['bodies'],
  handlers: [],
  examples: [],
};

const layerRules = Object.entries(LAYERS).map(([folder, allowed]) => {
  const regex = `^(\\.\\./)+(?!\\.\\./|(${allowed.join('|') || '$'})/)[\\w-]+/`;
  const message = `${folder} may import only from: ${allowed.join(', ') || 'packages'}.`;
  return {
    files: [`${folder}/**/*.ts`],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ regex, message }] }] },
  };
});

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
);
