// A table is loaded from CSV and read by the server's own driver, and then exported and read by csv-parse.

import { describe, expect, test } from 'vitest';
import { PREPARED, writePaths } from '../support/copy.js';
import { describeEachServer } from '../support/mysql.js';
import { describePostgresql } from '../support/postgresql.js';
import { inOnePage, tableOf } from '../support/shapes.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn } from '../support/sweep.js';
import { FORMATS } from './formats.js';
import { expectRows, moved, readerOf, testShapes, written } from './helpers.js';

const WIRE = ['src/sdk/sql/network', 'src/record/batch-builder.ts'];
const MYSQL_WIRE = [...WIRE, 'plugins/mysql/driver.ts', 'plugins/mysql/packet-framer.ts'];
const MYSQL_SOURCES = {
  'bulk statements': [...MYSQL_WIRE, 'src/kernel/wasm/parameter-rows.ts'],
  'LOAD DATA': [...MYSQL_WIRE, 'plugins/mysql/writer/batch-sender.ts'],
  INSERT: ['series', 'load'].map((name) => `plugins/mysql/writer/${name}.ts`),
  prepared: ['plugins/mysql/writer/series.ts'],
  'one INSERT': ['plugins/mysql/writer/row-sender.ts'],
};
const MYSQL_TYPES = { string: 'longtext', bytes: 'longblob', long: 'bigint', datetime: 'datetime' };
const POSTGRESQL_TYPES = { string: 'text', bytes: 'bytea', long: 'bigint', datetime: 'timestamp' };
const SQLITE_TYPES = { string: 'text', bytes: 'blob', long: 'integer', datetime: 'datetime' };
const MAX_PAYLOAD = 0xffffff;

/** A server need not give rows back in the order in which they came. */
function sorted(rows) {
  const keyed = rows.map((row) => [row.join('\0') + row.map((cell) => Number(cell === null)).join(''), row]);
  return keyed.sort(([a], [b]) => Number(a > b) - Number(a < b)).map(([, row]) => row);
}

/** Gives the log of the job that wrote. `extra` is a last column that stays NULL. */
async function roundTrip(
  db,
  shape,
  { types, options = '', extra, urlOptions, where, bytesOf = Buffer.from },
) {
  const table = tableOf(shape);
  const expected = sorted(table.rows);
  const names = table.columns.map(({ name }) => name);
  const definitions = table.columns.map(({ name, type }) => `${name} ${types[type]}`);
  await db.run(`create table t (${[...definitions, ...(extra ? [`extra ${extra}`] : [])]}) ${options}`);

  const writer = db.writer({ table: 't', column: names, urlOptions });
  const { output } = await moved(table, { reader: await readerOf(FORMATS.CSV, table), writer });
  const textOf = (cell, at) =>
    table.columns[at].type === 'bytes' ? bytesOf(cell).toString('base64') : String(cell);
  const stored = await db.query(`select ${names} from t`);
  expectRows(
    sorted(stored.map((row) => row.map((cell, at) => (cell === null ? null : textOf(cell, at))))),
    expected,
  );

  const exported = await written(FORMATS.CSV, table, { reader: db.reader({ table: 't', where }) });
  expectRows(sorted(extra ? exported.map((row) => row.slice(0, -1)) : exported), expected);
  return output;
}

describeEachServer('every cell arrives and returns, in a table of any shape', (server) => {
  const paths = [
    ...writePaths(server),
    ...(server.flavor === 'mysql' ? [['prepared', PREPARED]] : [['one INSERT', '', 'engine = MyISAM']]),
  ];
  for (const [method, urlOptions, options] of paths) {
    // A FLOAT column makes the reader take binary rows.
    const extra = ['bulk statements', 'prepared'].includes(method) ? 'float' : undefined;
    const settings = {
      sources: MYSQL_SOURCES[method],
      fit: (shape) => inOnePage(shape, extra ? 1016 : 1017),
    };
    testShapes(
      `${method} into ${server.flavor}, and back as ${extra ? 'binary' : 'text'} rows`,
      settings,
      async (shape) => {
        const db = await server.database();
        await db.run('set innodb_strict_mode = off');
        const output = await roundTrip(db, shape, { types: MYSQL_TYPES, options, extra, urlOptions });
        expect(output).toMatch(new RegExp(`Writing t with (multi-row )?${method}`));
        expect(output).not.toContain('Switching from');
      },
    );
  }

  // A text row has four bytes for the length. A binary one also has a header, a bitmap and the FLOAT.
  test.each([
    ['text', '', 4],
    ['binary', ', extra float default 1', 10],
  ])('%s rows that just fit one packet, fill it, and overflow it', async (kind, extra, overhead) => {
    sampledOn(server, kind === 'text' ? 'mysql' : 'mariadb');
    const db = await server.database();
    const sizes = [-1, 0, 1].flatMap((more) => [MAX_PAYLOAD - overhead + more, 3]);
    const rows = sizes.map((size) => [
      'abcdefg'.repeat(size / 7 + 1).slice(0, size),
      ...(extra ? ['1'] : []),
    ]);
    const tuples = sizes.map((size) => `(left(repeat('abcdefg', ${Math.ceil(size / 7)}), ${size}))`);
    await db.run(`create table t (v longblob${extra}) engine = MyISAM`, `insert into t (v) values ${tuples}`);
    const lines = { ...FORMATS.text, options: { fieldDelimiter: '\t' }, decode: splitLines };
    expectRows(await written(lines, { columns: [], rows }, { reader: db.reader({ table: 't' }) }), rows);
  });
});

const splitLines = (bytes) =>
  bytes
    .toString('latin1')
    .split('\n')
    .slice(0, -1)
    .map((line) => line.split('\t'));

describePostgresql('every cell arrives and returns, in a table of any shape (PostgreSQL)', (server) => {
  const sources = [...WIRE, 'plugins/postgresql/driver.ts', 'plugins/postgresql/writer/loader.ts'];
  const bytesOf = (text) => Buffer.from(text.slice(2), 'hex');
  testShapes(
    'COPY, in and out',
    { sources, fit: (shape) => inOnePage(shape, 1600), count: 4 },
    async (shape) => {
      await roundTrip(await server.database(), shape, { types: POSTGRESQL_TYPES, bytesOf });
    },
  );
});

describe('every cell arrives and returns, in a table of any shape (SQLite)', () => {
  const sources = ['plugins/sqlite/writer', 'plugins/sqlite/reader', 'plugins/sqlite'];
  testShapes('pages', { sources, count: 4 }, async (shape) => {
    await roundTrip(createSqliteDatabase(), shape, { types: SQLITE_TYPES });
  });
  testShapes(
    'a filtered query',
    { sources: ['plugins/sqlite/reader/stepped-rows.ts'], count: 3 },
    async (shape) => {
      await roundTrip(createSqliteDatabase(), shape, { types: SQLITE_TYPES, where: 'rowid + 0 > 0' });
    },
  );
});
