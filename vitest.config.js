import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  resolve: {
    alias: { 'datax-ts/plugin': fileURLToPath(new URL('src/plugin/index.ts', import.meta.url)) },
  },
  test: {
    maxWorkers: 2,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.js'] } },
      {
        extends: true,
        test: {
          name: 'integration',
          include: ['test/**/*.test.js'],
          exclude: ['test/unit/**'],
          globalSetup: 'test/support/global-setup.js',
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
    ],
  },
});
