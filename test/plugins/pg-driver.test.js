// A stranger's dialect for PostgreSQL, over the public API of pg and with its default parsers.

import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { expectExit, expectRefused } from '../checkpoint/helpers.js';
import { folderWith } from '../files/helpers.js';
import { job, runDatax } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { HOME } from './helpers.js';

const DIALECT = `
import pg from 'pg';
import { overDriver, parseServerUrl, Syntax } from 'datax-ts/sql';

async function open(server) {
  const client = new pg.Client({ ...server, options: '-c timezone=Europe/Amsterdam' }).on('error', () => {});
  await client.connect();
  const arrays = async (text) => (await client.query({ text, rowMode: 'array' })).rows;
  return {
    query: async (sql) => (await client.query(sql)).rows ?? [],
    async describe(sql) {
      const { fields } = await client.query('SELECT * FROM (' + sql + ') q WHERE false');
      const [types] = await arrays('SELECT ' + fields.map((one) => 'format_type(' + [one.dataTypeID, one.dataTypeModifier] + ')'));
      return fields.map(({ name }, index) => ({ name, type: types[index] }));
    },
    async *stream(sql) { yield await arrays(sql); },
    insert: async (sql, values) => (await client.query(sql, values)).rowCount,
    close: () => client.end(),
  };
}

const select = (column) => column + '::text';
const stamp = { type: 'date', scale: 6, select, isOrdered: true };
const savepoints = { savepoint: 'SAVEPOINT s', rollback: 'ROLLBACK TO s', release: 'RELEASE s' };

export const dialect = ({ options }) => overDriver({
  name: 'own',
  syntax: new Syntax({ foldsNames: 'lower' }),
  connect(url) {
    const [server] = parseServerUrl(url, { prefix: /^jdbc:postgresql$/, name: 'own', defaultPort: 5432 }, options, () => ({}));
    return { address: server.address + '/' + server.database, open: () => open(server) };
  },
  async describeTable(session, { sql }) {
    const rows = await session.query('SELECT attname AS name, format_type(atttypid, atttypmod) AS type FROM pg_attribute ' +
      'WHERE attnum > 0 AND attrelid = to_regclass(' + session.syntax.quoteText(sql) + ') ORDER BY attnum');
    return { columns: rows.map((row) => ({ ...row, nullable: true })) };
  },
  types: {
    bigint: { type: 'long', bits: 64 },
    'numeric(precision,scale)': { type: 'double', precision: 1000 },
    real: { type: 'double', float: 32 },
    text: { type: 'string' },
    uuid: { type: 'string', meaning: 'uuid', isOrdered: true },
    json: { type: 'string', meaning: 'json' },
    bytea: { type: 'bytes', select },
    date: { ...stamp, temporal: 'date', scale: undefined },
    'timestamp(scale) without time zone': { ...stamp, temporal: 'datetime' },
    'timestamp(scale) with time zone': { ...stamp, temporal: 'instant' },
  },
  errors: { missingTable: /^relation .* does not exist/, badRow: /^new row/ },
  placeholder: (position) => '$' + position,
  maxParameters: 1,
  transactions: { begin: 'BEGIN', undoes: options.undoes ?? savepoints },
  ledger: { keyType: 'text COLLATE "C"', valueType: 'text' },
  incremental: {
    identitySql: (columns) => 'ROW(' + columns + ')::text',
    clock: async () => ({ utc: '2030-01-01 00:00:00.000000', wall: '2030-01-01 00:00:00.000000' }),
    openTransactions: null,
  },
});`;

describePostgresql('a dialect over pg', (server) => {
  async function setUp(...statements) {
    const options = { properties: { undoes: { type: 'string' } } };
    const files = { 'dialect.js': DIALECT, 'node_modules/.keep': '' };
    for (const kind of ['Reader', 'Writer']) {
      const type = kind.toLowerCase();
      const manifest = { name: `own${type}`, type, apiVersion: 1, extends: [`sql${type}`], options };
      files[`own${type}/plugin.json`] = JSON.stringify(manifest);
      files[`own${type}/index.js`] =
        `import { defineSql${kind} } from 'datax-ts/sql'; import { dialect } from '../dialect.js'; export default defineSql${kind}(dialect);`;
    }
    const folder = folderWith(files);
    symlinkSync(join(HOME, 'node_modules/pg'), join(folder, 'node_modules/pg'));
    const db = await server.database();
    await db.run(...statements);
    const copy = ({ reading, writing, setting } = {}) =>
      runDatax(
        job({
          reader: { ...db.reader({ table: 'a', ...reading }), name: 'ownreader' },
          writer: { ...db.writer({ table: 'b', ...writing }), name: 'ownwriter' },
          setting,
        }),
        {
          args: ['--plugin-dir', folder],
          env: { TZ: 'Asia/Kolkata', DATAX_STATE_DIR: join(folder, 'state') },
        },
      );
    const rowsOf = (table) => db.query(`SELECT t::text FROM ${table} t ORDER BY 1`);
    const expectSame = async () => expect(await rowsOf('b')).toEqual(await rowsOf('a'));
    return { db, copy, expectSame };
  }

  const tables = (columns) => [`CREATE TABLE a (${columns})`, 'CREATE TABLE b (LIKE a)'];

  test('copies values unchanged', async () => {
    const { copy, expectSame } = await setUp(
      ...tables('n numeric(6,2), r real, t text, d date, at timestamp, tz timestamptz'),
      `INSERT INTO a VALUES (-9999.99, 3.4e38, 'é😀', '0001-01-01', '2024-03-31 02:30:00.000001', '2024-10-27 00:30:00.5Z'),
        (0.01, 0.1, '', NULL, '1582-10-10', '1890-01-01Z')`,
    );
    expectExit(await copy());
    await expectSame();
  });

  test.each(['timestamp', 'timestamptz'])(
    'follows a %s that the driver would round and shift',
    async (type) => {
      const { db, copy, expectSame } = await setUp(...tables(`at ${type}`));
      // The second instant is later, but has the earlier time in the session's zone.
      for (const at of ['2024-10-27 00:50:00.000123Z', '2024-10-27 01:10:00.000456Z']) {
        await db.run(`INSERT INTO a VALUES ('${at}')`);
        expectExit(await copy({ reading: { incremental: { column: 'at' } } }));
        await expectSame();
      }
    },
  );

  test('divides a table by a type that has no MIN', async () => {
    const { copy, expectSame } = await setUp(
      ...tables('id uuid'),
      'INSERT INTO a SELECT md5(n::text)::uuid FROM generate_series(1, 40) n',
    );
    const result = await copy({ reading: { splitPk: 'id' }, setting: { speed: { channel: 2 } } });
    expectExit(result);
    expect(result.report.tasks.length).toBeGreaterThan(2);
    await expectSame();
  });

  test.each([
    ['json', '12345678901234567890.10', 'as a JavaScript Number'],
    ['bytea', 'abc', 'as a JavaScript String'],
  ])('fails for %s that comes in another form', async (type, value, message) => {
    const { copy } = await setUp(...tables(`v ${type}`), `INSERT INTO a VALUES ('${value}')`);
    expectRefused(await copy(), message);
  });

  test('holds one savepoint at a time', async () => {
    const { copy, expectSame } = await setUp(
      ...tables('id bigint'),
      'INSERT INTO a SELECT generate_series(1, 20)',
      `CREATE FUNCTION locks() RETURNS bigint LANGUAGE sql AS
        $$SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'transactionid'$$`,
      'ALTER TABLE b ADD CHECK (locks() < 5)',
    );
    expectExit(await copy());
    await expectSame();
  });

  test('fails if an error has undone more than the dialect says', async () => {
    const { db, copy } = await setUp(
      ...tables('id bigint'),
      'INSERT INTO a VALUES (1), (2), (-1)',
      'ALTER TABLE b ADD CHECK (id > 0)',
    );
    const setting = { resume: false, errorLimit: { record: 1 } };
    expectRefused(await copy({ writing: { undoes: 'statement' }, setting }), 'transaction is aborted');
    expectExit(await copy({ setting }));
    expect((await db.query('SELECT id FROM b ORDER BY id')).join()).toBe('1,2');
  });
});
