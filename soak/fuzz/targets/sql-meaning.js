// SQLite runs each statement as it was given, and then what we have made of it.

import assert from 'node:assert/strict';
import Database from 'libsql';
import { builder } from '../../../plugins/sqlite/structure/builder.js';
import { describer } from '../../../plugins/sqlite/structure/describer.js';
import { syntax } from '../../../plugins/sqlite/syntax.js';
import { mirrorsRows } from '../../../plugins/sqlite/writer/mirror.js';
import { reselect } from '../../../plugins/sqlserver/reader/reselect.js';
import { asCommonTable, partsOfQuery } from '../../../src/sdk/sql/driver/common-table.js';
import { parseWhere } from '../../../src/sdk/sql/mirror/parse-where.js';
import { scopeOf } from '../../../src/sdk/sql/mirror/scope.js';
import { tablesReadBy } from '../../../src/sdk/sql/named-tables.js';
import { Parser } from '../../../src/sdk/sql/structure/parse-table.js';
import { attempt as translated, Translator } from '../../../src/sdk/sql/structure/translate.js';
import { removalsOf } from '../../../src/sdk/sql/writer/removals.js';
import { writeContext } from '../../../test/unit/files/helpers.js';
import { mutateText } from '../mutate.js';
import { attempt, orUndefined } from '../oracle.js';

const SCHEMA = [
  { name: 'a', type: 'long', declared: 'int' },
  { name: 'b', type: 'double', declared: 'real', float: 64 },
  { name: 's', type: 'string', declared: 'text' },
  { name: 'd', type: 'date', declared: 'date', temporal: 'date' },
  { name: 'null', type: 'long', declared: 'int' },
].map((column) => ({ ...column, dialect: 'sqlite' }));
const LITERALS = {
  a: ['0', '1', '-1', '2', "'1'", '1.5', 'true', '1e0'],
  b: ['0.5', '-1', '1.', '15e-1', '.5', '2'],
  s: ["'a'", "'A'", "''", "'it''s'", "'a%'", "'--'", "'1'", '1'],
  d: ["'2024-02-29'", "'2024-03-01'", "'20240229'", "'2024-02-29 00:00'"],
};
const OTHER_TABLES = ['quick', 'replace', 'if', 'x y'];
const WORDS = [...'()\'"-.,;=<1 ', ' not ', ' or ', ' and ', ' is ', '--', '/*', '*/', '\n'];

const { columnSettings: settings } = writeContext({});
const database = new Database(':memory:');
const valuesOf = (name) =>
  `(select null as ${name} union ${LITERALS[name]
    .slice(0, 4)
    .map((text) => `select ${text}`)
    .join(' union ')})`;
database.exec(`create table t (${SCHEMA.map(({ name, declared }) => `"${name}" ${declared}`)});
  insert into t select *, 1 from ${Object.keys(LITERALS).map(valuesOf)};
  ${OTHER_TABLES.map((name) => `create table "${name}" as select * from t;`).join('')}`);

const rowsOf = (sql) => database.prepare(sql).raw().all();
const idsWhere = (condition, table = 't') =>
  rowsOf(
    `select group_concat(rowid) from (select rowid from ${table} where (${condition}\n) order by 1)`,
  )[0][0];
const gapOf = (random) => random.pick([' ', ' ', ' ', ' ', '\n', " /* or ' */ ", ' -- ; "\n']);
const spaced = (random, sql) => sql.replaceAll('~', () => gapOf(random));

/** What `look` finds after some statements, which are then undone. Undefined if SQLite refuses them. */
function after(sql, look) {
  database.exec('begin');
  try {
    return orUndefined(() => {
      database.exec(sql);
      return look();
    });
  } finally {
    if (database.inTransaction) database.exec('rollback');
  }
}

/** A `~` stands where a space or a comment may. */
function drawCondition(random, depth = 2) {
  const inner = () => drawCondition(random, depth - 1);
  if (depth > 0 && random.chance(0.6))
    return random.pick([
      () => `${inner()}~and~${inner()}`,
      () => `${inner()}~OR~${inner()}`,
      () => `not~${inner()}`,
      () => `(${inner()})`,
    ])();
  const name = random.pick('aabssd');
  const column = random.pick([name, name, `"${name}"`, `[${name}]`, name.toUpperCase()]);
  const [one, two] = random.list(2, 2, () => random.pick(LITERALS[name]));
  const not = random.pick(['', 'not~']);
  return random.pick([
    `${column}${random.pick(['=', '<>', '!=', '<', '<=', '>', '>='])}${one}`,
    `${column}~=~${one}`,
    `${column}~is~${not}null`,
    `${column}~${not}in~(${one},~${two})`,
    `${column}~${not}between~${one}~and~${two}`,
    `${column}~${not}like~${one}`,
    random.pick([
      'a',
      '1 = 1',
      'null is null',
      'a - -1 * 2 > a * a',
      "s || 'a' = 'aa'",
      'length(s) + 1 = 2',
      'coalesce(a, 2) = 2',
    ]),
  ]);
}

export const where = {
  make(random) {
    const sound = spaced(random, drawCondition(random));
    return random.chance(0.3) ? mutateText(random, sound, WORDS).replaceAll('\0', '') : sound;
  },
  async check(sql) {
    const expected = orUndefined(() => rowsOf(`select 1 from t where ${sql}\n limit 0`) && idsWhere(sql));
    // The source would have refused it.
    if (expected === undefined) return 'refused';
    const columns = SCHEMA.map(({ name }, place) => ({ name, place }));
    const selection = {
      schema: SCHEMA,
      where: parseWhere(sql, { syntax, columns, schema: SCHEMA, storesText: true }),
    };
    const needs = { selections: [selection], schemas: [SCHEMA], isTransformed: () => false };
    const context = { ...mirrorsRows, table: 't', needs, key: [], syntax, targetsOf: () => SCHEMA, settings };
    const { value: scope } = await attempt(() => scopeOf(context));
    if (!scope) return 'refused';
    assert.equal(idsWhere(scope.join(' AND ') || '1'), expected, `it chooses other rows: ${scope}`);
    return 'read';
  },
};

export const hooks = {
  make(random) {
    const statement = () => {
      const name = random.pick(['t', ...OTHER_TABLES]);
      const table =
        random.pick(['', 'main.']) + random.pick([name.includes(' ') ? `[${name}]` : name, `"${name}"`]);
      const condition = drawCondition(random, 1);
      return random.pick([
        `delete~from~${table}`,
        `DELETE~FROM~${table}~where~${condition}`,
        `delete~from~${table}~as~x~where~${condition}`,
        `with~x~as~(select~'delete')~delete~from~${table}~where~${condition}`,
        `drop~table~${random.pick(['', 'if~exists~'])}"${name}"`,
        `alter~table~${table}~rename~to~gone`,
        `update~${table}~set~s~=~${random.pick(["'; delete from t'", '""'])}`,
      ]);
    };
    return spaced(random, random.list(1, 2, statement).join(';~'));
  },
  check(sql) {
    const names = ['t', ...OTHER_TABLES];
    const idsIn = (name, condition = '1') => orUndefined(() => idsWhere(condition, `"${name}"`));
    const left = after(sql, () => names.map((name) => idsIn(name)));
    if (!left) return 'refused';
    const all = idsIn('t');
    const removals = removalsOf([sql], syntax.parseTableName('t'), syntax);
    for (const [index, name] of names.entries()) {
      const own = removals.filter(({ table }) => table.name === name);
      assert(left[index] === all || own.length > 0, 'a removal is missed');
      if (own.length === 0 || own.some(({ rows }) => rows === 'unknown') || sql.includes('update')) continue;
      const kept = own.map(({ rows }) => (rows ? `(${rows.condition}\n) is not true` : '0')).join(' and ');
      assert.equal(left[index] ?? null, idsIn(name, kept), 'other rows are removed');
    }
    return 'read';
  },
};

const DEFAULTS = [
  ...Object.values(LITERALS).flat(),
  '1.5e-3',
  '1e+5',
  '-2.5E3',
  '+7',
  '0x1F',
  "x'00'",
  '""',
  '"a,b"',
  '(1 + 2)',
  "(')')",
];
const parser = new Parser(syntax, describer);
const translator = new Translator(builder, (name, refuse) => {
  const source = syntax.findColumn(SCHEMA, name) ?? refuse('no such column');
  return {
    sql: syntax.quoteName(source.name),
    type: source.declared,
    source,
    kind: { a: 'integer', b: 'float', s: 'text', d: 'date' }[source.name],
  };
});

export const definitions = {
  make(random) {
    const condition = spaced(random, drawCondition(random));
    const clause = () =>
      random.pick(['', '', '~not~null', '~collate~nocase', '~references~t~(a)~on~delete~set~default']);
    const columns = SCHEMA.map(
      ({ name, declared }) => `"${name}"~${declared}${clause()}~default~${random.pick(DEFAULTS)}${clause()}`,
    );
    const key = random.pick([['a'], ['s', 'a']]);
    const sql = `${spaced(random, `create table made (${columns},~constraint~"k,"~primary~key~(${key})`)}, check (${condition}))`;
    return { sql, key, condition };
  },
  check({ sql, key, condition }) {
    const stored = after(sql, () => rowsOf("select dflt_value from pragma_table_info('made')").flat());
    if (!stored) return 'refused';
    const table = parser.table(
      sql,
      SCHEMA.map(({ name }) => name),
    );
    assert.deepEqual(
      table.columns.map((column) => column.default?.sql.replace(/^\((.*)\)$/, '$1')),
      stored,
    );
    assert.deepEqual(table.primaryKey, key);
    assert.equal(table.foreignKeys.length, sql.split('references').length - 1);
    const check = translated(() => translator.condition(table.checks[0].tree));
    if (check.reason) return 'refused';
    for (const truth of ['true', 'false'])
      assert.equal(
        idsWhere(`(${check}) is ${truth}`),
        idsWhere(`(${condition}) is ${truth}`),
        `it means something else: ${check}`,
      );
    return 'read';
  },
};

/** The rewriting for Oracle and SQL Server, in as much of their SQL as SQLite has. */
export const queries = {
  make(random) {
    const select = (table) =>
      `select~a,~${random.pick(['s', "'select;'", '(select~1)', 's~as~"order by"'])}~from~${table}~where~${drawCondition(random, 1)}`;
    const query = random.pick([
      select('t'),
      `${select('t')}~union~all~${select('t')}`,
      `with~x~as~(select~*~from~t),~"select"~as~(select~*~from~x)~${select('"select"')}`,
    ]);
    return spaced(random, `~${query}${random.pick(['', '~', ';~'])}`);
  },
  async check(sql) {
    assert((await tablesReadBy({}, sql, syntax)).includes('"t"'), 'its table is missed');
    const parts = { ...partsOfQuery(sql, syntax), names: ['c0', 'c1'], list: ['c0', 'c1'], order: '' };
    const sorted = (query) => rowsOf(query).map(String).sort().join('\n');
    for (const rewrite of [asCommonTable, reselect]) assert.equal(sorted(rewrite(parts)), sorted(sql));
    return 'read';
  },
};
