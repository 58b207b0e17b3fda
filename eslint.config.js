import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';
import { layersRule } from './scripts/layers-rule.js';
import { builtInPlugins } from './scripts/manifests.js';

// From the top. Each part imports only from itself and from the rows below its own.
const LAYERS = [
  ['src/cli'],
  ['src/distribute', 'src/library.ts', 'src/testing'],
  ['src/engine'],
  ['src/run'],
  ['src/verify', 'src/file-channel/job'],
  ['src/steps'],
  ['src/executor'],
  ['src/file-channel/task'],
  ['src/task/checkpointed'],
  ['src/task', 'src/file-channel/log'],
  ['src/checkpoint', 'src/perf'],
  ['src/config'],
  ['src/plugin'],
  ['src/record', 'src/storage', 'src/log'],
  ['src/*.ts'],
];

const COMMON_LAYERS = [
  ['files', 'hdfs', 's3', 'ftp', 'mysql', 'postgresql', 'sqlite', 'transform'],
  ['format/avro', 'format/sequence', 'format/parquet'],
  ['format/container', 'rdbms/reader', 'rdbms/writer', 'rdbms/network'],
  ['format/read', 'format/write'],
  ['format/compression', 'format/plain'],
  ['format/text'],
  ['format/*.ts', 'rdbms/*.ts', 'storage'],
  ['values', 'kernel', 'bytes', '*.ts'],
];
const PLUGIN_LAYERS = [
  builtInPlugins().map(({ folder }) => folder),
  ...COMMON_LAYERS.map((parts) => parts.map((part) => `plugins/common/${part}`)),
];

// Unlike no-restricted-imports, this sees import() too.
const forbidImports = (pattern, message) => ({
  'no-restricted-syntax': ['error', { selector: `[source.value=${pattern}]`, message }],
});

export default defineConfig(
  { ignores: ['dist', '.cache', 'out'] },
  {
    files: ['**/*.js', '**/*.ts', 'bin/datax'],
    extends: [js.configs.recommended],
    languageOptions: { globals: globals.node },
  },
  {
    files: ['**/*.ts'],
    // The rules that need types are in .oxlintrc.json.
    extends: [typescript.configs.recommended],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
    },
  },
  {
    files: ['src/**/*.ts', 'plugins/**/*.ts'],
    plugins: { datax: { rules: { layers: layersRule } } },
    rules: { 'datax/layers': ['error', [...PLUGIN_LAYERS, ...LAYERS]] },
  },
  {
    files: ['plugins/**'],
    rules: forbidImports(
      /^\..*\/src\/|^datax-ts(?!\/plugin$)/,
      'Built-in plugins use only datax-ts/plugin and #toolkit.',
    ),
  },
  {
    files: ['src/**'],
    rules: forbidImports(
      /(^|\/)plugins\/|^datax-ts|^#toolkit/,
      'The engine imports no plugin, and its own files only by their paths.',
    ),
  },
);
