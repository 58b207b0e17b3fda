import assert from 'node:assert/strict';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { runJob } from 'datax-ts';
import { readerChecks, writerChecks, writerJobChecks } from 'datax-ts/testing';

const plugins = join(import.meta.dirname, 'plugins');
const folder = mkdtempSync(join(tmpdir(), 'PLUGIN_NAME-'));
after(() => rmSync(folder, { recursive: true }));

const columns = [
  { name: 'id', type: 'long', keyIndex: 0 },
  { name: 'note', type: 'string' },
];
const rows = [
  [1, 'one'],
  [2, null],
  [3, "it's"],
  [4, 'é😀'],
];

async function run(reader, writer) {
  const { error } = await runJob({ job: { content: [{ reader, writer }] } }, { pluginDirs: [plugins] });
  assert.equal(error?.message, undefined);
}

/** The options for the table t in an empty database. For a server, make a new database or table here. */
function newTable() {
  const own = mkdtempSync(join(folder, 'case-'));
  const connection = [{ jdbcUrl: `jdbc:PLUGIN_NAME:${join(own, 'test.db')}`, table: ['t'] }];
  return {
    own,
    reading: { connection, column: ['*'], autoPk: true },
    writing: { connection, column: ['*'], createTable: true },
  };
}

const reading = readerChecks(join(plugins, 'PLUGIN_NAMEreader'), async () => {
  const table = newTable();
  const values = rows.map(
    ([id, note]) => `(${id}, ${note === null ? 'NULL' : `'${note.replaceAll("'", "''")}'`})`,
  );
  const preSql = [
    'CREATE TABLE t (id integer PRIMARY KEY, note text)',
    `INSERT INTO t VALUES ${values.join()}`,
  ];
  await run(
    {
      name: 'streamreader',
      parameter: {
        sliceRecordCount: 1,
        column: [
          { type: 'long', value: 5 },
          { type: 'string', value: 'five' },
        ],
      },
    },
    { name: 'PLUGIN_NAMEwriter', parameter: { ...table.writing, preSql } },
  );
  return { options: table.reading, rows: [...rows, [5, 'five']] };
});

function writerCase() {
  const table = newTable();
  return {
    options: table.writing,
    columns,
    rows,
    dirtyRow: rows[0],
    async readBack() {
      await run(
        { name: 'PLUGIN_NAMEreader', parameter: table.reading },
        {
          name: 'txtfilewriter',
          parameter: {
            path: table.own,
            fileName: 'rows.jsonl',
            fileFormat: 'jsonl',
            writeMode: 'truncate',
            singleFile: true,
          },
        },
      );
      const lines = readFileSync(join(table.own, 'rows.jsonl'), 'utf8').trim().split('\n');
      return lines.map((line) => Object.values(JSON.parse(line)));
    },
  };
}

const writer = join(plugins, 'PLUGIN_NAMEwriter');
// The other job checks need two processes in one database, so add them if yours is a server.
const [awkwardValues, kill] = writerJobChecks(writer, writerCase);
const writing = [...writerChecks(writer, writerCase), awkwardValues, kill];

for (const { name, run } of reading) test(`reader: ${name}`, run);
for (const { name, run } of writing) test(`writer: ${name}`, run);
