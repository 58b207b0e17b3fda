// Bundles src and plugins into dist. Start-up time is mostly finding, reading and compiling modules.

import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { Ajv } from 'ajv';
import standaloneCode from 'ajv/dist/standalone/index.js';
import { build } from 'esbuild';
import { LEAST_BYTES, moveToScript, writeBytecode } from './bytecode.js';
import { buildKernel } from './kernel.js';
import { builtInPlugins } from './manifests.js';

process.chdir(join(import.meta.dirname, '..'));

/** Bundled one by one, with bytecode. The other dependencies are loaded by the few jobs that need them. */
const PRECOMPILED = ['commander', 'pino', 'mysql2', 'pg', 'saxes', 'yauzl'];
/** Bundled in the same way. It is no dependency, so its licence goes with it. */
const AWS_SDK = {
  name: 'aws-sdk',
  entry: 'plugins/s3/aws-sdk.ts',
  licence: 'node_modules/@aws-sdk/core/LICENSE',
};
const KITS = ['plugin', 'sql', 'files', 'http', 'testing'];
const PUBLIC_ENTRIES = {
  index: 'src/library.ts',
  ...Object.fromEntries(KITS.map((kit) => [kit, `src/sdk/${kit}/index.ts`])),
};
const TARGET = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' };

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const plugins = builtInPlugins();
const jobSchema = readJson('src/config/job.schema.json');

function writeValidator(schema, path) {
  const ajv = new Ajv({ ...readJson('src/config/ajv-options.json'), code: { source: true } });
  writeFileSync(path, standaloneCode(ajv, ajv.compile(schema)));
  return path;
}

const loadPrecompiled = {
  name: 'precompiled',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: new RegExp(`^(${PRECOMPILED.join('|')})$`) }, ({ path }) => ({
      path,
      namespace: 'precompiled',
    }));
    onResolve({ filter: /^\.\/aws-sdk\.js$/ }, () => ({ path: AWS_SDK.name, namespace: 'precompiled' }));
    onLoad({ filter: /./, namespace: 'precompiled' }, ({ path }) => ({
      resolveDir: 'src',
      contents: `module.exports = require('./precompiled.ts').requirePrecompiled(
        require('./home.ts').homePath('dist/libraries/${path}.cjs'))`,
    }));
  },
};

/**
 * esbuild makes a chunk for each set of entries that share a file, and each chunk costs half a millisecond to load.
 * If every other file imports what every job needs, that stays in one.
 */
async function oneCoreChunk() {
  const roots = ['src/engine/engine.ts', 'src/sdk/plugin/index.ts'];
  const options = {
    entryPoints: roots,
    outdir: 'dist',
    format: 'esm',
    packages: 'external',
    write: false,
    metafile: true,
  };
  const { inputs } = (await build({ ...TARGET, ...options })).metafile;
  const core = new Set(roots);
  for (const file of core)
    for (const { path, kind, external } of inputs[file].imports)
      if (kind === 'import-statement' && !external) core.add(path);
  const imports = roots.map((root) => `import ${JSON.stringify(resolve(root))};`).join('');
  return {
    name: 'one-core-chunk',
    setup({ onLoad }) {
      onLoad({ filter: /\.ts$/ }, ({ path }) =>
        core.has(relative('.', path))
          ? undefined
          : { contents: `${readFileSync(path, 'utf8')}\n${imports}`, loader: 'ts' },
      );
    },
  };
}

rmSync('dist', { recursive: true, force: true });
const kernel = buildKernel('dist/kernel.wasm');
await build({
  ...TARGET,
  entryPoints: {
    cli: 'src/cli/main.ts',
    worker: 'src/engine/threads/thread.ts',
    step: 'src/temporal/worker/step-process.ts',
    runner: 'src/cli/fleet/runner-process.ts',
    'timeout-thread': 'src/cli/timeout-thread.ts',
    'read-ahead-thread': 'src/sdk/files/pipes/read-ahead-thread.ts',
    negotiate: 'plugins/hdfs/web/negotiate.ts',
    'abort-worker': 'src/sdk/testing/abort-worker.ts',
    'kit-plugins': 'src/sdk/testing/kit-plugins.ts',
    reference: 'src/loader/reference.ts',
    ...PUBLIC_ENTRIES,
    ...Object.fromEntries(
      plugins
        .filter(({ own }) => !own.choosesByUrl)
        .map(({ folder, built }) => [`${built}/index`, `${folder}/index.ts`]),
    ),
  },
  outdir: 'dist',
  format: 'esm',
  // Shared chunks give the engine and every plugin the same classes and buffer pool.
  splitting: true,
  packages: 'external',
  plugins: [loadPrecompiled, await oneCoreChunk()],
});
await build({
  ...TARGET,
  entryPoints: Object.fromEntries(PRECOMPILED.map((name) => [name, name])),
  outdir: 'dist/libraries',
  outExtension: { '.js': '.cjs' },
  conditions: ['require'],
  external: ['aws-ssl-profiles', 'iconv-lite', 'pg-native'],
});
await build({
  ...TARGET,
  entryPoints: [AWS_SDK.entry],
  outfile: `dist/libraries/${AWS_SDK.name}.cjs`,
  mainFields: ['module', 'main'],
  // A script that comes from bytecode cannot import.
  supported: { 'dynamic-import': false },
});
copyFileSync(AWS_SDK.licence, `dist/libraries/${AWS_SDK.name}.LICENSE`);

// These share no chunk: Temporal bundles the workflow again for its sandbox, and the other loads the chunks.
await build({
  ...TARGET,
  entryPoints: { workflow: 'src/temporal/workflow.ts', precompiled: 'src/precompiled.ts' },
  outdir: 'dist',
  format: 'esm',
  packages: 'external',
});

for (const { built, manifest } of plugins) {
  mkdirSync(`dist/${built}`, { recursive: true });
  writeFileSync(`dist/${built}/plugin.json`, JSON.stringify(manifest));
}
const chunks = readdirSync('dist')
  .map((name) => `dist/${name}`)
  .filter((path) => /-[A-Z\d]{8}\.js$/.test(path) && statSync(path).size >= LEAST_BYTES);
await writeBytecode([
  ...(await Promise.all(chunks.map(moveToScript))),
  ...[...PRECOMPILED, AWS_SDK.name].map((name) => `dist/libraries/${name}.cjs`),
  writeValidator(jobSchema, 'dist/job.validate.cjs'),
  writeValidator(jobSchema.properties.core.properties.temporal, 'dist/temporal.validate.cjs'),
  ...plugins.map(({ built, manifest }) => writeValidator(manifest.options, `dist/${built}/validate.cjs`)),
]);
execFileSync(
  process.execPath,
  [
    'node_modules/.bin/tsc',
    ...'--ignoreConfig --noCheck --declaration --emitDeclarationOnly --stripInternal --resolveJsonModule'.split(
      ' ',
    ),
    ...'--target es2023 --module nodenext --types node --rootDir src --outDir dist/types'.split(' '),
    ...Object.values(PUBLIC_ENTRIES),
  ],
  { stdio: 'inherit' },
);
await kernel;
