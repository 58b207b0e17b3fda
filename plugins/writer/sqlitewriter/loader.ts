import { convertBatch, DataxError, type Batch } from 'datax-ts/plugin';
import type { Loader, Pairing } from '../../common/rdbms/writer/dialect.js';
import { writeIsolating, type Refusal } from '../../common/rdbms/writer/isolate.js';
import type { Verb, WriterContext } from '../../common/rdbms/writer/options.js';
import { namesOf, needsGuard, otherRowReason } from '../../common/rdbms/writer/row-key.js';
import { writtenColumns } from '../../common/rdbms/writer/target-table.js';
import { policyOf } from '../../common/rdbms/writer/value-rules.js';
import { SqliteError, type Connection, type Statement, type Value } from '../../common/sqlite/connection.js';
import { quoteName } from '../../common/sqlite/syntax.js';
import { storingOf } from './column-rules.js';
import type { TargetTable } from './target-table.js';

// Each call into SQLite costs as much as storing a row.
const VALUES_PER_STATEMENT = 512;
// Too big, a constraint, and a mismatched type.
const ABOUT_ROW = new Set([18, 19, 20]);
// No expression can raise an error of its own, but the error for a bad JSON path quotes it.
const OTHER_ROW = 'datax_other_row';

/** Channels take turns here, and not halfway through a batch. */
export const BEGIN = 'BEGIN IMMEDIATE';

const prepared = new WeakMap<Connection, Map<string, Statement>>();

export function createLoader(context: WriterContext, pairing: Pairing<TargetTable>): Loader<Connection> {
  const { table, schema, targets, key } = pairing;
  const { mode } = context;
  const columns = writtenColumns(targets);
  const storings = targets.map((target, index) =>
    target.generated ? undefined : storingOf(schema[index], target, policyOf(target, key, context), context),
  );
  const rules = storings.map((storing) => storing ?? { rules: [] });
  const insertSql = insertStatement(pairing, mode.verb);
  const otherRow = { reason: otherRowReason(key, mode), column: namesOf(key.columns) };
  // SQLite counts no row for a view, so each is judged by whether the triggers have changed anything.
  const rowsPerStatement = table.isView ? 1 : Math.ceil(VALUES_PER_STATEMENT / columns.length);

  function valuesOf({ bytes, offsets }: Batch, from: number, to: number): Value[] {
    const values: Value[] = [];
    for (let row = from; row < to; row++) {
      for (const { index } of columns) {
        const at = (row * targets.length + index) * 2;
        values.push(
          offsets[at] < 0 ? null : (storings[index]?.toValue(bytes, offsets[at], offsets[at + 1]) ?? null),
        );
      }
    }
    return values;
  }

  return {
    method: 'multi-row INSERT',
    async probe(connection) {
      await connection.query(BEGIN);
      await connection.prepare(insertSql(1));
      await connection.query(
        `PRAGMA user_version = ${(await connection.query('PRAGMA user_version'))[0].user_version}`,
      );
    },
    async send(connection, source, isFirst) {
      if (isFirst) await connection.query(BEGIN);
      const converted = convertBatch(source, targets, rules);
      const { batch, rejected } = converted;
      let dropped = 0;
      const attempt = async (from: number, to: number): Promise<Refusal | undefined> => {
        const statement = await statementFor(connection, insertSql(to - from));
        // A trigger can fail a statement and keep its first rows.
        if (table.hasTriggers) await connection.query('SAVEPOINT datax_rows');
        const before = table.isView && (await totalChanges(connection));
        const outcome = run(connection, statement, valuesOf(batch, from, to), table, otherRow);
        if (table.hasTriggers) {
          if (typeof outcome !== 'number') await connection.query('ROLLBACK TO datax_rows');
          await connection.query('RELEASE datax_rows');
        }
        if (typeof outcome !== 'number') return outcome;
        dropped += table.isView ? Number(before === (await totalChanges(connection))) : to - from - outcome;
        return undefined;
      };
      for (let from = 0; from < batch.rowCount; from += rowsPerStatement) {
        await writeIsolating(
          from,
          Math.min(batch.rowCount, from + rowsPerStatement),
          attempt,
          (row, rejection) => rejected.set(converted.sourceRow(row), rejection),
        );
      }
      return { rejected, dropped };
    },
  };
}

/** libsql frees a statement only when it is collected, so each is made once. */
async function statementFor(connection: Connection, sql: string): Promise<Statement> {
  const known = prepared.get(connection) ?? new Map<string, Statement>();
  const statement = known.get(sql) ?? (await connection.prepare(sql));
  prepared.set(connection, known.set(sql, statement));
  return statement;
}

async function totalChanges(connection: Connection): Promise<unknown> {
  return (await statementFor(connection, 'SELECT total_changes()')).raw().all().join();
}

/** The number of rows stored, or why none was. */
function run(
  connection: Connection,
  statement: Statement,
  values: Value[],
  table: TargetTable,
  otherRow: Refusal,
): number | Refusal {
  try {
    return connection.now(undefined, () => statement.run(values).changes);
  } catch (error) {
    if (error instanceof SqliteError && error.message.includes(OTHER_ROW)) return otherRow;
    if (!(error instanceof SqliteError && ABOUT_ROW.has(error.result))) throw error;
    if (!connection.inTransaction)
      throw new DataxError('SQL', `a trigger rolled the whole batch back: ${error.message}`);
    const blamed = table.columns.filter(({ name }) => `${error.message},`.includes(`.${name},`));
    return { reason: error.message, column: blamed.map(({ name }) => name).join(', ') || undefined };
  }
}

/** OR ABORT overrides the table's own ON CONFLICT clauses, which could drop or replace rows in silence. */
function insertStatement({ table, targets, key }: Pairing, verb: Verb): (rows: number) => string {
  const quoted = (columns: { name: string }[]): string[] => columns.map(({ name }) => quoteName(name));
  const written = targets.filter(({ generated }) => !generated);
  // OR REPLACE deletes whatever rows are in its way, so it serves only where they can be no other than the row's own.
  const replaces = verb === 'replace' && !needsGuard(key);
  const updated = table.columns.filter(
    (column) =>
      written.includes(column) || (verb === 'replace' && !column.generated && !column.autoIncrement),
  );
  const isOwnRow = quoted(key.loose).map((name) => `${name} = excluded.${name} COLLATE BINARY`);
  const update = [
    `ON CONFLICT ${key.columns.length > 0 ? `(${quoted(key.columns).join(', ')})` : ''}`,
    `DO UPDATE SET ${quoted(updated)
      .map((name) => `${name} = excluded.${name}`)
      .join(', ')}`,
    isOwnRow.length > 0 ? `WHERE json_extract('1', iif(${isOwnRow.join(' AND ')}, '$', '${OTHER_ROW}'))` : '',
  ].join(' ');
  const tail = { insert: '', replace: replaces ? '' : update, ignore: 'ON CONFLICT DO NOTHING', update }[
    verb
  ];
  const head = `INSERT OR ${replaces ? 'REPLACE' : 'ABORT'} INTO ${table.name.sql} (${quoted(written).join(', ')}) VALUES`;
  const row = `(${written.map(() => '?').join(',')})`;
  const texts: string[] = [];
  return (rows) => (texts[rows] ??= `${head} ${Array<string>(rows).fill(row).join(',')} ${tail}`);
}
