// Bundles src and plugins into dist. Loading a few files instead of hundreds halves the start-up time.

import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';

process.chdir(join(import.meta.dirname, '..'));
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

function writeValidator(schema, path) {
  const ajv = new Ajv({ ...readJson('src/config/ajv-options.json'), code: { source: true } });
  writeFileSync(path, standaloneCode(ajv, ajv.compile(schema)));
}

const plugins = ['plugins/reader', 'plugins/writer'].flatMap((root) =>
  readdirSync(root).map((name) => `${root}/${name}`),
);

rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    cli: 'src/cli/main.ts',
    worker: 'src/executor/worker.ts',
    plugin: 'src/plugin/index.ts',
    ...Object.fromEntries(plugins.map((folder) => [`${folder}/index`, `${folder}/index.ts`])),
  },
  outdir: 'dist',
  bundle: true,
  // Shared chunks give the engine and every plugin the same classes and buffer pool.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  // Loaded only by the few jobs that need them.
  external: ['ajv', 'cli-progress', 'aws-ssl-profiles', 'iconv-lite'],
  // The bundled CommonJS dependencies call require for Node's own modules.
  banner: {
    js: "import { createRequire as bundleRequire } from 'node:module';const require = bundleRequire(import.meta.url);",
  },
  logLevel: 'warning',
});

writeValidator(readJson('src/config/job.schema.json'), 'dist/job.validate.cjs');
for (const folder of plugins) {
  copyFileSync(`${folder}/plugin.json`, `dist/${folder}/plugin.json`);
  writeValidator(readJson(`${folder}/plugin.json`).options, `dist/${folder}/validate.cjs`);
}
