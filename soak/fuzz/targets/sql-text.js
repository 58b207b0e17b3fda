// SQL that is put together from parts whose ends each database's manual states, and the lists in a job's options.

import assert from 'node:assert/strict';
import { syntax as clickhouse } from '../../../plugins/clickhouse/syntax.js';
import { readLoadProps } from '../../../plugins/doris/writer/load-props.js';
import { membersOf } from '../../../plugins/mysql/columns.js';
import { syntax as mysql } from '../../../plugins/mysql/syntax.js';
import { syntax as oracle } from '../../../plugins/oracle/syntax.js';
import { syntax as postgresql } from '../../../plugins/postgresql/syntax.js';
import { syntax as sqlite } from '../../../plugins/sqlite/syntax.js';
import { syntax as sqlserver } from '../../../plugins/sqlserver/syntax.js';
import { expandTables } from '../../../src/sdk/sql/table-list.js';
import { parseWriteMode } from '../../../src/sdk/sql/writer/options.js';
import { mutateText } from '../mutate.js';
import { attempt } from '../oracle.js';

const PIECES = [...'a;\'"`[]\\$#.é', '--', '/*', '*/', ' ', '\n'];

const doubling =
  (open, close = open) =>
  (text) =>
    open + text.replaceAll(close, close + close) + close;
const named = (quote) => (text, random) => quote(`n${text}`, random);
const escaping =
  (quote, start = '') =>
  (text, random) =>
    start +
    quote +
    [...text]
      .map((sign) => (sign === '\\' ? '\\\\' : sign === quote ? random.pick([quote, '\\']) + sign : sign))
      .join('') +
    quote;
const dollars = (tag) => (text) => `$${tag}$${text.replaceAll('$', '$ ')}$${tag}$`;
const line =
  (start, end = '\n') =>
  (text) =>
    start + text.replaceAll('\n', '') + end;
const block = (text) => `/* ${text.replaceAll('*', '+')} */`;
const flat = (text) => `/* /* ${block(text).slice(2)}`;
const deep = (text) => `/* ${block(text)} ' ; */`;

/** Each has its syntax, its ways to quote and its comments. */
const DIALECTS = {
  mysql: [
    mysql,
    [escaping("'"), escaping('"'), named(doubling('`'))],
    [line('-- '), line('#'), () => '--\n', flat],
  ],
  postgresql: [
    postgresql,
    [doubling("'"), escaping("'", 'E'), dollars(''), dollars('é1'), named(doubling('"'))],
    [line('--'), line('--', '\r'), deep],
  ],
  sqlite: [
    sqlite,
    [doubling("'"), doubling('"'), doubling('`'), (text) => `[${text.replaceAll(']', '')}]`],
    [line('--'), flat],
  ],
  oracle: [oracle, [doubling("'"), (text) => `q'{${text}}'`, (text) => `nq'!${text}!'`], [line('--'), flat]],
  sqlserver: [
    sqlserver,
    [doubling("N'", "'"), named(doubling('[', ']')), named(doubling('"'))],
    [line('--'), deep],
  ],
  clickhouse: [
    clickhouse,
    [escaping("'"), dollars('a'), named(escaping('`')), named(escaping('"'))],
    [line('--'), line('# '), line('//'), deep],
  ],
};

export const tokens = {
  make(random) {
    const dialect = random.pick(Object.keys(DIALECTS));
    const [, quotes, comments] = DIALECTS[dialect];
    const part = (makers) => random.pick(makers)(random.text(5, PIECES), random);
    const statements = random.list(1, 3, () =>
      random.list(1, 4, () => random.pick(['select', 'a$1', '(', '-1', part(quotes), part(quotes)])),
    );
    const gap = () => (random.chance(0.3) ? ` ${part([...comments, block])}` : ' ');
    const bare = statements.map((words) => words.map((word) => gap() + word).join('')).join(';');
    const changed = mutateText(random, bare, [...PIECES, '/* '.repeat(20_000)]);
    return {
      dialect,
      statements,
      bare,
      sql: `${bare}${gap()};${gap()}`,
      changed,
      names: random.list(2, 2, () => `n${random.text(4, PIECES)}`),
    };
  },
  check({ dialect, statements, bare, sql, changed, names: [schema, name] }) {
    const [syntax] = DIALECTS[dialect];
    const found = syntax.statementsOf(sql).map((own) => own.map(({ text }) => text).join(''));
    assert.deepEqual(
      found,
      statements.map((words) => words.join('')),
      `${dialect} has other statements`,
    );
    assert.equal(syntax.bare(sql), bare.trim());
    for (const { text, index } of syntax.tokensOf(changed)) assert(changed.startsWith(text, index));
    const table = syntax.tableIn({ schema }, name);
    assert.deepEqual(syntax.tableAt(syntax.tokensOf(table.sql), 0)[0], table);
    return 'read';
  },
};

export const lists = {
  make(random) {
    const [low, count, width] = [random.below(120), 1 + random.below(12), random.pick([0, 3])];
    const numbers = random.list(count, count, (index) => String(low + index).padStart(width, '0'));
    const quoted = doubling(random.pick('"`'))(`n${random.text(3, [...'a,"` é'])}`);
    const tables = ['a', ...numbers.map((number) => `db.t_${number}x`), quoted];
    const entry = `a , db.t_[${numbers[0]}-${numbers.at(-1)}]x,${quoted}`;
    const keys = random.list(1, 3, () => random.pick(['id', '`a b`', '"é"']));
    const mode = `${random.pick(['update', ' REPLACE '])}(${keys.join(random.pick([',', ' , ']))})`;
    const members = random.list(1, 3, () => random.text(4, [...PIECES, ',']));
    const [otherEntry, otherMode] = [entry, mode].map((text) =>
      mutateText(random, text, [...'[]-,()"` ', '99999999']),
    );
    return { entry, tables, mode, keys, members, otherEntry, otherMode };
  },
  async check({ entry, tables, mode, keys, members, otherEntry, otherMode }) {
    assert.deepEqual(expandTables([entry]), tables);
    assert.deepEqual(parseWriteMode(mode).keys, keys);
    const printed = members.map((member) =>
      doubling("'")(member.replaceAll('\\', '\\\\').replaceAll('\n', '\\n')),
    );
    assert.deepEqual(membersOf(`enum(${printed})`), members);
    await attempt(() => expandTables([otherEntry]));
    const { value } = await attempt(() => parseWriteMode(otherMode));
    if (value) assert(otherMode.toLowerCase().includes(value.verb));
    return value ? 'read' : 'refused';
  },
};

export const loadProps = {
  make(random) {
    const names = random.list(1, 4, (index) => `n${index}${random.text(3, [...PIECES, ...',=('])}`);
    const derived = `x=concat(${doubling('`')(names[0])}, ${escaping("'")(random.text(4, [...PIECES, ...',)']), random)})`;
    const columns = [...names.map(doubling('`')), derived].join(random.pick([',', ' , ']));
    return { names, derived, columns, changed: mutateText(random, columns, PIECES) };
  },
  async check({ names, derived, columns, changed }) {
    const read = (text) => readLoadProps({ columns: text }, ['*'], true, { warn() {} });
    const found = read(columns);
    assert.deepEqual(
      [found.names, found.inputs, found.derived.map(({ sql }) => sql)],
      [names, [names[0]], [derived]],
    );
    return (await attempt(() => read(changed))).error ? 'refused' : 'read';
  },
};
