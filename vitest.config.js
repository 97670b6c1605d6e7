import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const source = (path) => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    // The built-in handlers import the package by its name.
    alias: [
      { find: /^torchserve-node$/, replacement: source('src/public/index.ts') },
      { find: /^torchserve-node\/(\w+)$/, replacement: source('src/public/$1.ts') },
    ],
  },
  test: {
    env: { ORT_DISABLE_TELEMETRY: '1' },
    silent: 'passed-only',
    globalSetup: 'test/support/global-setup.ts',
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          include: ['test/**/*.test.ts'],
          exclude: ['test/{e2e,real-models,soak}/**'],
          // Most of the time goes to starting processes, and the default would leave a core idle.
          maxWorkers: '100%',
          env: {
            // With extra certificates, Node 20 parses all that it knows before it runs any code.
            NODE_EXTRA_CA_CERTS: '',
            // Only test/support/hub.ts lifts this, with a hub and a cache of its own.
            HF_HUB_OFFLINE: '1',
          },
          testTimeout: process.env.FUZZ_RUNS ? 0 : 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'e2e',
          include: ['test/e2e/**/*.test.ts'],
          fileParallelism: false,
          testTimeout: 180_000,
          hookTimeout: 300_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'models',
          include: ['test/real-models/**/*.test.ts'],
          fileParallelism: false,
          testTimeout: 1_200_000,
          hookTimeout: 1_200_000,
        },
      },
      {
        extends: true,
        test: {
          name: 'soak',
          include: ['test/soak/**/*.test.ts'],
          fileParallelism: false,
          testTimeout: 1_500_000,
          hookTimeout: 300_000,
        },
      },
    ],
  },
});
