import { expect, test } from 'vitest';
import { syntax as clickhouse } from '../../../plugins/clickhouse/syntax.ts';
import { syntax as mysql } from '../../../plugins/mysql/syntax.ts';
import { syntax as postgresql } from '../../../plugins/postgresql/syntax.ts';
import { describer } from '../../../plugins/sqlite/structure/describer.ts';
import { syntax as sqlite } from '../../../plugins/sqlite/syntax.ts';
import { syntax as sqlserver } from '../../../plugins/sqlserver/syntax.ts';
import { parseWhere } from '../../../src/sdk/sql/mirror/parse-where.ts';
import { Parser } from '../../../src/sdk/sql/structure/parse-table.ts';
import { removalsOf } from '../../../src/sdk/sql/writer/removals.ts';

const SYNTAXES = { clickhouse, mysql, postgresql, sqlite, sqlserver };

function whereOf(sql, syntax) {
  const schema = ['a', 'user', 'current_date'].map((name) => ({ name, type: 'long' }));
  const columns = schema.map(({ name }, place) => ({ name, place }));
  return parseWhere(sql, { syntax, columns, schema, storesText: false });
}

test.each([
  ['mysql', 'a --\nb --', ['a', 'b']],
  ['postgresql', 'a -- c\rb', ['a', 'b']],
  ['postgresql', 'a /* /* c */ d */ b', ['a', 'b']],
  ['postgresql', "E'a''\\'' b", ["E'a''\\''", 'b']],
  ['postgresql', '$é$;$é$', ['$é$;$é$']],
  ['sqlserver', 'a /* /* c */ d */ b', ['a', 'b']],
  ['clickhouse', 'a /* /* c */ d */ $$;$$ // b', ['a', '$$;$$']],
  ['sqlite', '"", "a"', ['""', ',', '"a"']],
  ['sqlite', 'a /* /* c */ b /* d', ['a', 'b', '/* d']],
])('%s divides %j as its server does', (dialect, sql, expected) => {
  expect(SYNTAXES[dialect].tokensOf(sql).map(({ text }) => text)).toEqual(expected);
});

test('a dot within brackets does not divide a name', () => {
  expect(sqlserver.parseTableName('[a.b].[c]')).toMatchObject({ schema: 'a.b', name: 'c' });
  expect(sqlite.parseTableName('[a.b]')).toMatchObject({ schema: undefined, name: 'a.b' });
});

test('a query keeps a last comment that MySQL runs', () => {
  expect(mysql.bare('select a from t /*! where a */ /* note */;')).toBe('select a from t /*! where a */');
});

test("a mirror's condition keeps the line below an empty comment", () => {
  expect(whereOf('a > 1 --\nand a < 5', mysql)).toEqual(whereOf('a > 1 and a < 5', mysql));
});

test("a mirror's condition takes no keyword for the column of that name", () => {
  expect(whereOf('user is null', postgresql)).toHaveProperty('unclear');
  expect(whereOf('current_date is null', mysql)).toHaveProperty('unclear');
  expect(whereOf('"user" is null', postgresql)).toHaveProperty('column', 1);
  expect(whereOf('t.user is null', postgresql)).toHaveProperty('column', 1);
  expect(whereOf('user is null', mysql)).toHaveProperty('column', 1);
});

test.each(['quick', 'replace', 'ignore', 'if'])('a hook is seen to clear the table %s', (name) => {
  const hooks = [`delete from ${name} where a`, `truncate table ${name}`, `drop table if exists ${name}`];
  const removals = removalsOf(hooks, postgresql.parseTableName(name), postgresql);
  expect(removals.map(({ table }) => table.name)).toEqual([name, name, name]);
});

test.each(['1.5e-3', '1e+5', '-.5E+3', '""'])('the default %s is read whole', (value) => {
  const sql = `create table t (a default ${value}, "b" default 2)`;
  const { columns } = new Parser(sqlite, describer).table(sql, ['a', 'b']);
  expect(columns.map((column) => column.default?.sql)).toEqual([value, '2']);
});
