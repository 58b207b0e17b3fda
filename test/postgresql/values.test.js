import fc from 'fast-check';
import { expect, test } from 'vitest';
import { column, copied, copy, printed, tables, warnings } from '../support/copy.js';
import { describePostgresql } from '../support/postgresql.js';

const EVERY_BYTE = `\\x${Buffer.from(Array.from({ length: 256 }, (_, byte) => byte)).toString('hex')}`;
const INSTANTS = [
  ...['2024-11-03 05:30:00+00', '2024-11-03 06:30:00.000001+00', '1880-01-01 00:00:00+00'],
  ...['0001-01-01 00:00:00+00', '9999-12-31 23:59:59.999999+00', '10000-01-01 01:00:00+00'],
  ...['0001-12-31 23:00:00+00 BC', '4000-02-28 12:00:00.5+00 BC', 'infinity', '-infinity'],
];

// Each type, and the values at its edges.
const TYPES = [
  ['smallint', ['-32768', '32767']],
  ['integer', ['-2147483648', '0']],
  ['bigint', ['-9223372036854775808', '9223372036854775807']],
  ['oid', ['4294967295']],
  ['numeric', ['1.50', `0.${'0'.repeat(200)}1`, '9'.repeat(200), 'NaN']],
  ['numeric(38,12)', ['12345678901234567890.123456789012', '-0.000000000001']],
  ['real', ['1.1', '16777216', '3.4028235e38', '1e-45', 'NaN', '-Infinity', '-0']],
  ['double precision', ['0.30000000000000004', '1.7976931348623157e308', '5e-324', 'Infinity']],
  ['money', ['-92233720368547758.08', '0.05', '1234567.80']],
  ['boolean', ['t', 'f']],
  ['text', ['', 'NULL', '\\N', '\\.', 'a\tb\nc\r\n\\\b\f\v\x1a"\'  ', 'ok🚚𠮷', 'é'.repeat(70000)]],
  ['char(5)', [' a', '']],
  ['varchar(3)', ['ab ']],
  ['"char"', ['x']],
  ['name', ['n'.repeat(63)]],
  ['bytea', [EVERY_BYTE, '\\x']],
  ['bit(1)', ['1', '0']],
  ['bit(10)', ['1000000001', '0000000010']],
  ['bit(64)', ['1'.repeat(64)]],
  ['bit(70)', ['01'.repeat(35)]],
  ['varbit', ['', '0010']],
  ['date', ['0001-01-01', '9999-12-31', '0044-03-15 BC', '12345-01-01', 'infinity']],
  ['time', ['24:00:00', '08:00:00.000007']],
  ['timetz', ['23:59:59.5+05:45']],
  [
    'timestamp',
    ['2024-03-10 02:30:00', '2023-12-31 23:59:59.999999', '0044-03-15 10:00:00.25 BC', '-infinity'],
  ],
  ['timestamptz', INSTANTS],
  ['interval', ['1 year -2 mons 3 days -04:05:06.000007', '-1 day', '100000 hours']],
  ['uuid', ['123e4567-e89b-12d3-a456-426614174000']],
  ['json', ['{"b" : 1,\n"b": 1.10}']],
  ['jsonb', ['{"a":[1,2]}', '12345678901234567890.123456789', 'null']],
  ['xml', ['<a b="c">d</a>']],
  ['text[]', ['{"x,y",NULL,""}', '{}', '{"a\\\\b","\t"}']],
  ['integer[]', ['[0:1][1:2]={{1,2},{3,4}}']],
  ['timestamptz[]', ['{"2024-11-03 06:30:00+00"}']],
  ['inet', ['192.0.2.0/24', '2001:db8::1']],
  ['int8range', ['[1,5)', 'empty']],
  ['point', ['(0.1,1e300)']],
  ['tsvector', ["'a':1 'b'"]],
  ['mood', ['sad', 'so, so']],
  ['positive', ['1.25']],
  ['pair', ['(1,"a b")', '(,)']],
];
const OWN_TYPES = [
  "create type mood as enum ('sad', 'so, so')",
  'create domain positive as numeric(5,2) check (value > 0)',
  'create type pair as (n int, t text)',
];
const ODD_SETTINGS = [
  "DateStyle = 'SQL, DMY'",
  'IntervalStyle = sql_standard',
  'extra_float_digits = -3',
  'bytea_output = escape',
];

describePostgresql('PostgreSQL values', (server) => {
  async function withEveryType() {
    const db = await server.database();
    await db.run(...OWN_TYPES, ...ODD_SETTINGS.map((setting) => `alter database ${db.name} set ${setting}`));
    await tables(db, `id int primary key, ${TYPES.map(([type], i) => `c${i} ${type}`)}`);
    for (let id = 0; id <= INSTANTS.length; id++) {
      const values = [id, ...TYPES.map(([, edges]) => edges[id] ?? null)];
      await db.query(`insert into src values (${values.map((_, i) => `$${i + 1}`)})`, values);
    }
    return db;
  }
  const expectSame = async (db) =>
    expect(await db.query('select * from dst order by id')).toEqual(
      await db.query('select * from src order by id'),
    );

  test.each([
    ['insert', 'America/New_York', 'Asia/Kolkata'],
    ['update(id)', 'Asia/Shanghai', 'America/St_Johns'],
    ['insert ignore', 'Asia/Kathmandu', 'UTC'],
  ])('every type arrives exactly by %s, from a session in %s to one in %s', async (writeMode, from, to) => {
    const db = await withEveryType();
    const result = await copied(db, {
      read: { session: [`set timezone = '${from}'`] },
      write: { writeMode, session: [`set timezone = '${to}'`] },
      setting: { errorLimit: { record: 0 } },
    });
    await expectSame(db);
    expect(warnings(result)).toBe('');
  });

  test('createTable keeps each declaration, and uses text for a type that the target lacks', async () => {
    const [db, to] = [await withEveryType(), await server.database()];
    const types = (where, table) =>
      column(
        where,
        `select format_type(atttypid, atttypmod) from pg_attribute where attrelid = '${table}'::regclass and attnum > 0 order by attnum`,
      );
    await copied(db, { to, write: { createTable: true } });
    expect(await types(to, 'dst')).toEqual([
      ...(await types(db, 'src')).slice(0, -3),
      'text',
      'numeric(5,2)',
      'text',
    ]);
    expect(await to.query('select * from dst order by id')).toEqual(
      await db.query('select * from src order by id'),
    );
  });

  test('random text and bytes arrive exactly', async () => {
    const db = await server.database();
    await tables(db, 'id int, t text, b bytea, u text');
    const text = fc.string({ unit: fc.constantFrom(...'\\N.\t\n\r\b\x0b\x7f"é🚚ax'), maxLength: 40 });
    const rows = fc.sample(fc.tuple(text, fc.uint8Array(), fc.option(text)), { seed: 5, numRuns: 4000 });
    await db.query('insert into src select * from unnest($1::int[], $2::text[], $3::bytea[], $4::text[])', [
      [...rows.keys()],
      ...[0, 1, 2].map((i) => rows.map((row) => (i === 1 ? Buffer.from(row[i]) : row[i]))),
    ]);
    await copied(db);
    await expectSame(db);
  });

  test('a value of 20 MB, and rows of one empty or NULL cell, arrive', async () => {
    const db = await server.database();
    await tables(db, 'id text', `(''), (null), (''), (repeat(E'a\\tb\\\\', 5000000))`);
    await copied(db);
    const digests = (table) => column(db, `select md5(id) from ${table} order by 1`);
    expect(await digests('dst')).toEqual(await digests('src'));
  });

  test('values print in canonical form', async () => {
    const db = await server.database();
    const querySql = `select true, (-1234.5)::numeric::money, b'1000000001'::bit(10), '2024-02-29 23:30:00.5+00'::timestamptz, 'a' a, 'b' a; -- done`;
    expect(await printed(db, { querySql }, { env: { TZ: 'Asia/Shanghai' } })).toEqual([
      'true\t-1234.50\t513\t2024-02-29 18:30:00.5\ta\tb',
    ]);
  });

  test('mandatoryEncoding decodes text in a database that declares none', async () => {
    const db = await server.database("encoding 'SQL_ASCII' template template0");
    await db.run(
      'create table src (v text)',
      `insert into src values (convert_from('\\x817cc9cf815c', 'SQL_ASCII')), (null)`,
    );
    expect(await printed(db, { table: 'src', mandatoryEncoding: 'GBK' })).toEqual(['亅上乗', 'null']);
    const { code, stderr } = await copy(db, { write: { createTable: true } });
    expect([code, stderr]).toEqual([1, expect.stringContaining('invalid byte sequence')]);
  });

  test.each([
    ['numeric', '1.005', 'numeric(5,2)', '1.01'],
    ['text', '1.005', 'money', '$1.01'],
    ['bigint', '16777217', 'real', '1.6777216e+07'],
    ['timestamp', '2020-01-01 00:00:00.26', 'timestamp(1)', '2020-01-01 00:00:00.3'],
    ['numeric[]', '{1.26}', 'numeric(4,1)[]', '{1.3}'],
    ['interval', '1 day 2 hours', 'interval day', '1 day'],
  ])('%s %s into the coarser %s is rounded only if the writer may round', async (from, value, to, stored) => {
    const db = await server.database();
    await tables(db, `v ${from}`, `('${value}')`, `v ${to}`);
    expect((await copy(db)).stderr).toContain('"round": true');
    await copied(db, { write: { round: true } });
    expect(await column(db, 'select v from dst')).toEqual([stored]);
  });

  test('reserved and mixed-case names work under *, by name, and quoted', async () => {
    const db = await server.database();
    const columns = '"order" int, "key" int, "unit price" int, "CamelCase" int';
    await db.run(
      `create table "Src" (${columns})`,
      `create table "order" (${columns})`,
      'insert into "Src" values (1, 2, 3, 4)',
    );
    const write = { table: 'order', preSql: ['delete from @table where false'] };
    const names = ['order', 'KEY', 'unit price', 'CamelCase'];
    await copied(db, { read: { table: 'Src' }, write });
    await copied(db, { read: { table: 'public."Src"', column: names }, write: { ...write, column: names } });
    const quoted = ['"order"', '1+1', '"unit price"', '"CamelCase"'];
    await copied(db, {
      read: { table: '"Src" s', column: quoted },
      write: { ...write, column: quoted.with(1, 'key') },
    });
    expect(await db.query('select * from "order"')).toEqual(Array(3).fill(['1', '2', '3', '4']));
  });

  test('generated columns are left to the server, and identity values are kept', async () => {
    const db = await server.database();
    await tables(
      db,
      'id int generated always as identity primary key, v int, twice int generated always as (v * 2) stored',
    );
    await db.run('insert into src (id, v) overriding system value values (7, 1)');
    await copied(db);
    await db.run('update src set v = 2');
    await copied(db, { write: { writeMode: 'update' } });
    expect(await db.query('select * from dst')).toEqual([['7', '2', '4']]);
  });
});
