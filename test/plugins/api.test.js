import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { HOME, typeCheck } from './helpers.js';
import { publishedNames } from '../../scripts/api-reference.js';
import { fixturePath } from '../released/files.js';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const { exports: entries } = JSON.parse(read('package.json'));
const { names: released } = JSON.parse(readFileSync(fixturePath('api'), 'utf8'));

// Each has its upgrade step in the changelog.
const REMOVED = ['damagedInDatax'];

// What the released entries export at run time. Their other names are types.
const VALUES = {
  '.': 'runJob',
  './plugin': `BadValue BatchBuilder DataxError chooseCast convertBatch
    defineFormat defineReader defineStorage defineTransformer defineWriter`,
  './testing': 'readerChecks transformerChecks writerChecks',
};

test('the package has no other entries', () => {
  expect(Object.keys(entries)).toEqual(['.', './plugin', './sql', './files', './http', './testing']);
});

test.each(Object.entries(VALUES))('%s exports the released values', async (entry, values) => {
  const module = await import(new URL(`../../${entries[entry].default}`, import.meta.url).href);
  expect(Object.keys(module)).toEqual(expect.arrayContaining(values.split(/\s+/)));
});

test('the types have every released name and member', () => {
  const current = new Set(publishedNames());
  expect(released).toContain('datax-ts/plugin Reader.read');
  expect(released.filter((name) => !current.has(name) && !REMOVED.includes(name.split('.').at(-1)))).toEqual(
    [],
  );
  expect(REMOVED.filter((name) => !read('CHANGELOG.md').includes(`\`${name}\``))).toEqual([]);
});

test('internal members are left out of the types', () => {
  const batch = read('dist/types/record/batch.d.ts');
  expect(batch).toContain('byteSize(');
  expect(batch).not.toContain('cellBytes(');
});

test('the built-in plugins need no more than the published types', async () => {
  const { compilerOptions } = JSON.parse(read('tsconfig.json'));
  const config = {
    compilerOptions: {
      ...compilerOptions,
      rootDir: HOME,
      paths: { 'datax-ts/*': [`${HOME}/dist/types/sdk/*/index.d.ts`] },
    },
    include: [`${HOME}/plugins`],
  };
  expect(await typeCheck(folderWith({ 'tsconfig.json': JSON.stringify(config) }))).toBe('');
});
