// Whatever is listed here must keep working in every later release.

import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const { exports: entries } = JSON.parse(read('package.json'));

const API = {
  '.': { values: 'runJob', types: 'JobProgress Report RunJobOptions' },
  './plugin': {
    values: `BadValue BatchBuilder DataxError chooseCast convertBatch
      defineFormat defineReader defineStorage defineTransformer defineWriter`,
    types: `Batch ByteSink Cell CheckpointSettings Chunks Column ColumnRules ColumnSettings Entry Format FormatParser
      Json Ledger LedgerChange LedgerEntry Logger PluginContext Reader Rejection Row Rows Rule Schema Split SplitNeeds
      Storage StorageDriver TaskContext Transformer Writer WriterCheckpoints WriterTask`,
  },
  './testing': {
    values: 'readerChecks transformerChecks writerChecks',
    types: 'Check ReaderCase TransformerCase WriterCase',
  },
};

const namesIn = (text) => text.match(/\b(?!type\b)\w+/g).sort();

test('the package has no other entries', () => {
  expect(Object.keys(entries)).toEqual(['.', './plugin', './sql', './files', './http', './testing']);
});

test.each(Object.entries(API))('%s exports these names', async (entry, { values, types }) => {
  const module = await import(new URL(`../../${entries[entry].default}`, import.meta.url).href);
  expect(Object.keys(module)).toEqual(expect.arrayContaining(namesIn(values)));

  // A form that this does not know, such as `export *`, gives no names and fails.
  const statements = read(entries[entry].types).matchAll(
    /^export (?:(?:type )?\{([^}]*)\}|(?:declare )?\w+ (\w+))?/gm,
  );
  const declared = [...statements].flatMap(([, list, name]) => namesIn(list ?? name));
  expect(declared).toEqual(expect.arrayContaining(namesIn(`${values} ${types}`)));
});

test('internal members are left out of the types', () => {
  const contract = read('dist/types/sdk/plugin/contract.d.ts');
  expect(contract).toContain('staysOnThread');
  expect(contract).not.toMatch(/staysInProcessBy|Feed/);
});

test('docs/plugins.md names every export, and every member that a plugin gives or gets', () => {
  const files = `sdk/plugin/contract sdk/plugin/checkpoints sdk/plugin/extensions sdk/plugin/format sdk/plugin/task-context
    record/batch record/batch-builder record/column record/convert storage/ledger storage/storage library`;
  const declarations = files.split(/\s+/).map((file) => read(`dist/types/${file}.d.ts`));
  const members = declarations.join('').match(/(?<=^ {4}(readonly |get )?)(?!constructor)\w+(?=\??[(:])/gm);
  const exported = Object.values(API).flatMap(({ values, types }) => namesIn(`${values} ${types}`));
  const code = (read('docs/plugins.md') + read('docs/file-kit.md')).match(/```[^]*?```|`[^`]+`/g).join();
  const documented = new Set(code.match(/\w+/g));
  const undocumented = [...members, ...exported].filter((name) => !documented.has(name));
  expect(undocumented).toEqual([]);
});
