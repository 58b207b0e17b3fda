// Places that can hold the awkward table. Each fills and reads itself without datax.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { tempDir } from '../support/datax.js';
import { createDatabase } from '../support/mysql.js';
import { createPostgresqlDatabase } from '../support/postgresql.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { COLUMNS, NAMES } from './awkward-table.js';

const [MYSQL, POSTGRESQL, SQLITE, FILE] = [0, 1, 2, 3];
const typeOf = (name, kind) => COLUMNS[name][0][kind];
const named = (row, convert) =>
  row.map((value, index) => (value === null ? null : convert(NAMES[index], value)));

function sqlStore(db, kind, { placeholder, toStored, selected = (name) => name }) {
  const create = (table) =>
    db.run(
      `create table ${table} (id integer primary key, ${NAMES.map((name) => `${name} ${typeOf(name, kind)}`)})`,
    );
  return {
    create,
    async fill(table, rows) {
      await create(table);
      const values = ['id', ...NAMES].map((_, index) => placeholder(index + 1));
      await db.run('begin');
      for (const [id, row] of rows.entries())
        await db.query(`insert into ${table} values (${values})`, [id, ...named(row, toStored)]);
      await db.run('commit');
    },
    rows: (table) => db.query(`select ${NAMES.map(selected)} from ${table} order by id`),
    reader: (table) => db.reader({ table }),
    writer: (table) => db.writer({ table, createTable: true }),
  };
}

async function mysqlStore(server) {
  const db = await createDatabase(server);
  await db.run("set time_zone = '+00:00'");
  const toStored = (name, value) =>
    name === 'raw' ? Buffer.from(value, 'hex') : name === 'flag' ? Number(value) : value;
  return sqlStore(db, MYSQL, { placeholder: () => '?', toStored });
}

async function postgresqlStore(server) {
  return sqlStore(await createPostgresqlDatabase(server), POSTGRESQL, {
    placeholder: (number) => `$${number}`,
    toStored: (name, value) => (name === 'raw' ? `\\x${value}` : value),
    selected: (name) => (name === 'moment' ? 'moment::timestamp' : name),
  });
}

function sqliteStore() {
  const stored = {
    raw: (hex) => Buffer.from(hex, 'hex'),
    approximate: Number,
    price: Number,
    moment: (utc) => `${utc}Z`,
  };
  return sqlStore(createSqliteDatabase(), SQLITE, {
    placeholder: () => '?',
    toStored: (name, value) => stored[name]?.(value) ?? value,
    selected: (name) =>
      ({ moment: "rtrim(moment, 'Z')", raw: 'iif(raw is null, null, lower(hex(raw)))' })[name] ?? name,
  });
}

/** Text in UTC for an instant with an offset, or on the clock of the zone `TZ`. */
function toUtc(text, TZ) {
  const [, clock, fraction = '', offset] = /^(.{19})(\.\d+)?(.*)$/.exec(text);
  const wall = Date.parse(`${clock}Z`);
  const { format: shown } = new Intl.DateTimeFormat('sv', {
    timeZone: TZ,
    dateStyle: 'short',
    timeStyle: 'medium',
  });
  const candidates = Array.from({ length: 4 * 28 }, (_, quarter) => wall + (quarter - 4 * 14) * 900_000);
  const instant = offset
    ? Date.parse(clock + offset)
    : candidates.find((candidate) => shown(candidate) === clock);
  return new Date(instant).toISOString().slice(0, 19).replace('T', ' ') + fraction;
}

function fileStore(fileFormat, TZ, { options, header, toText, fromText }) {
  const folder = tempDir();
  const spelled = { raw: (hex) => Buffer.from(hex, 'hex').toString('base64'), moment: (utc) => `${utc}Z` };
  const read = { raw: (base64) => Buffer.from(base64, 'base64'), moment: (text) => toUtc(text, TZ) };
  const column = [{ name: 'id', type: 'long' }, ...NAMES.map((name) => ({ name, type: typeOf(name, FILE) }))];
  return {
    create() {},
    fill: (file, rows) =>
      writeFileSync(
        join(folder, file),
        toText(
          rows.map((row, id) => [
            String(id),
            ...named(row, (name, value) => spelled[name]?.(value) ?? value),
          ]),
        ),
      ),
    rows: (file) =>
      fromText(readFileSync(join(folder, file), 'utf8')).map((row) =>
        named(row.slice(1), (name, value) => read[name]?.(value) ?? value),
      ),
    reader: (file) => ({
      name: 'txtfilereader',
      parameter: { path: join(folder, file), fileFormat, column, ...options },
    }),
    writer: (fileName) => ({
      name: 'txtfilewriter',
      parameter: {
        path: folder,
        fileName,
        fileFormat,
        header,
        singleFile: true,
        writeMode: 'truncate',
        ...options,
      },
    }),
  };
}

const HEADER = ['id', ...NAMES];

const CSV = {
  options: { nullFormat: '\\N', byteEncoding: 'base64' },
  header: HEADER,
  toText: (rows) =>
    [HEADER, ...rows]
      .map((row) => `${row.map((cell) => (cell === null ? '\\N' : `"${cell.replaceAll('"', '""')}"`))}\n`)
      .join(''),
  fromText: (text) =>
    parse(text, { from: 2, cast: (cell, { quoting }) => (cell === '\\N' && !quoting ? null : cell) }),
};

const JSONL = {
  toText: (rows) =>
    rows
      .map(
        (row) => `${JSON.stringify(Object.fromEntries(row.map((cell, index) => [HEADER[index], cell])))}\n`,
      )
      .join(''),
  // Numbers are put in quotes, since JSON.parse would round them.
  fromText: (text) =>
    text
      .trimEnd()
      .split('\n')
      .map((line) =>
        Object.values(
          JSON.parse(
            line.replace(/"(?:[^"\\]|\\[^])*"|-?\d[\d.e+-]*/g, (token) =>
              token[0] === '"' ? token : `"${token}"`,
            ),
          ),
        ),
      ),
};

/** For each store, the function that makes one, unless its server is unavailable. */
export function stores({ mariadb, mysql, postgresql }) {
  return {
    MariaDB: mariadb && (() => mysqlStore(mariadb)),
    MySQL: mysql && (() => mysqlStore(mysql)),
    PostgreSQL: postgresql && (() => postgresqlStore(postgresql)),
    SQLite: sqliteStore,
    CSV: (TZ) => fileStore('csv', TZ, CSV),
    JSONL: (TZ) => fileStore('jsonl', TZ, JSONL),
  };
}
