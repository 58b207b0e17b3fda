import { convertBatch, DataxError, type Batch, type Schema } from 'datax-ts/plugin';
import type { Loader } from '../../common/rdbms/writer/dialect.js';
import { writeIsolating, type Refusal } from '../../common/rdbms/writer/isolate.js';
import type { WriteMode, WriterContext } from '../../common/rdbms/writer/options.js';
import {
  writtenColumns,
  type TargetColumn,
  type TargetTable,
} from '../../common/rdbms/writer/target-table.js';
import { SqliteError, type Connection, type Statement, type Value } from '../../common/sqlite/connection.js';
import { quoteName, syntax } from '../../common/sqlite/syntax.js';
import { storingOf } from './column-rules.js';

// Each call into SQLite costs as much as storing a row.
const VALUES_PER_STATEMENT = 512;
// Too big, a constraint, and a mismatched type.
const ABOUT_ROW = new Set([18, 19, 20]);

/** Channels take turns here, and not halfway through a batch. */
export const BEGIN = 'BEGIN IMMEDIATE';

const prepared = new WeakMap<Connection, Map<string, Statement>>();

export function createLoader(
  context: WriterContext,
  table: TargetTable,
  schema: Schema,
  targets: TargetColumn[],
): Loader<Connection> {
  const mode = context.mode;
  const columns = writtenColumns(targets);
  const storings = targets.map((target, index) =>
    target.generated ? undefined : storingOf(schema[index], target, context),
  );
  const rules = storings.map((storing) => storing ?? { rules: [] });
  const insertSql = insertStatement(
    table,
    columns.map(({ target }) => target),
    mode,
  );
  const rowsPerStatement = Math.ceil(VALUES_PER_STATEMENT / columns.length);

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
      let skipped = 0;
      const attempt = async (from: number, to: number): Promise<Refusal | undefined> => {
        const statement = await statementFor(connection, insertSql(to - from));
        // A trigger can fail a statement and keep its first rows.
        if (table.hasTriggers) await connection.query('SAVEPOINT datax_rows');
        const outcome = run(connection, statement, valuesOf(batch, from, to), table);
        if (table.hasTriggers) {
          if (typeof outcome !== 'number') await connection.query('ROLLBACK TO datax_rows');
          await connection.query('RELEASE datax_rows');
        }
        if (typeof outcome !== 'number') return outcome;
        if (mode.verb === 'ignore' || mode.verb === 'insert') skipped += to - from - outcome;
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
      return { rejected, skipped };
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

/** The number of rows stored, or why none was. */
function run(
  connection: Connection,
  statement: Statement,
  values: Value[],
  table: TargetTable,
): number | Refusal {
  try {
    return connection.now(undefined, () => statement.run(values).changes);
  } catch (error) {
    if (!(error instanceof SqliteError && ABOUT_ROW.has(error.result))) throw error;
    if (!connection.inTransaction)
      throw new DataxError('SQL', `a trigger rolled the whole batch back: ${error.message}`);
    const blamed = table.columns.filter(({ name }) => `${error.message},`.includes(`.${name},`));
    return { reason: error.message, column: blamed.map(({ name }) => name).join(', ') || undefined };
  }
}

/** OR ABORT overrides the table's own ON CONFLICT clauses, which could drop or replace rows in silence. */
function insertStatement(
  table: TargetTable,
  columns: TargetColumn[],
  { verb, keys }: WriteMode,
): (rows: number) => string {
  const names = columns.map(({ name }) => quoteName(name));
  const keyNames = keys.map((key) => quoteName(syntax.findColumn(table.columns, key)?.name ?? key));
  const update = `ON CONFLICT ${keys.length > 0 ? `(${keyNames.join(', ')}) ` : ''}DO UPDATE SET ${names.map((name) => `${name} = excluded.${name}`).join(', ')}`;
  const tail = { insert: '', replace: '', ignore: 'ON CONFLICT DO NOTHING', update }[verb];
  const head = `INSERT OR ${verb === 'replace' ? 'REPLACE' : 'ABORT'} INTO ${table.name.sql} (${names.join(', ')}) VALUES`;
  const row = `(${names.map(() => '?').join(',')})`;
  const texts: string[] = [];
  return (rows) => (texts[rows] ??= `${head} ${Array<string>(rows).fill(row).join(',')} ${tail}`);
}
