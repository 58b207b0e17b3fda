import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';
import { NO_CONFIG } from './test/support/launcher.js';
import { keepTemporaryFilesInMemory } from './test/support/memory-folder.js';
import { LongestFirst } from './test/support/sequencer.js';

const SDK = fileURLToPath(new URL('src/sdk', import.meta.url));
const TOOLS = 'test/support/servers/tools.js';

keepTemporaryFilesInMemory();

export default defineConfig({
  resolve: {
    alias: [{ find: /^datax-ts\/(plugin|sql|files|http)$/, replacement: `${SDK}/$1/index.ts` }],
  },
  test: {
    // Many tests mostly wait, for a server or a timeout.
    maxWorkers: Math.min(availableParallelism() + 4, 8),
    // A worker keeps its modules and its runners from file to file.
    isolate: false,
    env: NO_CONFIG,
    restoreMocks: true,
    unstubEnvs: true,
    sequence: { sequencer: LongestFirst },
    // These only end a test that hangs, and must leave time for a busy machine.
    testTimeout: 240_000,
    hookTimeout: 240_000,
    // The built package is loaded by Node itself, as a user's would be.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.js'], globalSetup: TOOLS } },
      {
        extends: true,
        test: {
          name: 'integration',
          include: ['test/**/*.test.js'],
          exclude: ['test/unit/**'],
          globalSetup: [TOOLS, 'test/support/global-setup.js'],
        },
      },
    ],
  },
});
