import { convertBatch, DataxError, type Batch, type Rejection } from 'datax-ts/plugin';
import type { Loader, Pairing, WriterContext } from 'datax-ts/sql';
import { SqliteError, type Connection, type Statement, type Value } from '../connection.js';
import { storingOf } from './column-rules.js';
import { insertStatement, OTHER_ROW } from './statements.js';
import type { TargetTable } from './target-table.js';

// Each call into SQLite costs as much as storing a row.
const VALUES_PER_STATEMENT = 512;
// Too big, a constraint, and a mismatched type.
const ABOUT_ROW = new Set([18, 19, 20]);

const prepared = new WeakMap<Connection, Map<string, Statement>>();

export function createLoader(context: WriterContext, pairing: Pairing<TargetTable>): Loader<Connection> {
  const { table, schema, targets, policies, written: columns, key } = pairing;
  const { mode } = context;
  const storings = targets.map((target, index) =>
    target.generated ? undefined : storingOf(schema[index], target, policies[index]),
  );
  const rules = storings.map((storing) => storing ?? { rules: [] });
  const insertSql = insertStatement(pairing, mode.verb);
  const otherRow = key.otherRow();
  // SQLite counts no row for a view, so each is judged by whether the triggers have changed anything.
  const rowsPerStatement = table.isView ? 1 : Math.ceil(VALUES_PER_STATEMENT / columns.length);
  // An error costs as much as twenty rows. So a row by itself passes over a taken key, where nothing else can drop it.
  const passesDuplicates =
    !table.mayDropRows &&
    table.uniqueKeys.size > 0 &&
    (mode.verb === 'insert' || (mode.verb !== 'ignore' && key.hasRivals));
  const rowSql = insertSql(1) + (passesDuplicates ? ' ON CONFLICT DO NOTHING' : '');
  const duplicate = mode.verb === 'insert' ? duplicateOf(table) : key.otherRow('rival');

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
      await connection.begin();
      await connection.prepare(insertSql(1));
      await connection.query(
        `PRAGMA user_version = ${(await connection.query('PRAGMA user_version'))[0].user_version}`,
      );
    },
    async send(connection, source, isFirst) {
      if (isFirst) await connection.begin();
      const converted = convertBatch(source, targets, rules);
      const { batch, rejected } = converted;
      let dropped = 0;
      const attempt = async (sql: string, from: number, to: number): Promise<Rejection | number> => {
        const statement = await statementFor(connection, sql);
        // A trigger can fail a statement and keep its first rows.
        if (table.hasTriggers) await connection.query('SAVEPOINT datax_rows');
        const before = table.isView && (await totalChanges(connection));
        const stored = run(connection, statement, valuesOf(batch, from, to), table, otherRow);
        if (table.hasTriggers) {
          if (typeof stored !== 'number') await connection.query('ROLLBACK TO datax_rows');
          await connection.query('RELEASE datax_rows');
        }
        if (typeof stored !== 'number') return stored;
        return table.isView ? Number(before === (await totalChanges(connection))) : to - from - stored;
      };
      for (let from = 0; from < batch.rowCount; from += rowsPerStatement) {
        const to = Math.min(batch.rowCount, from + rowsPerStatement);
        const missing = await attempt(insertSql(to - from), from, to);
        if (typeof missing === 'number') {
          dropped += missing;
          continue;
        }
        for (let row = from; row < to; row++) {
          const outcome = await attempt(rowSql, row, row + 1);
          if (typeof outcome !== 'number') rejected.set(converted.sourceRow(row), outcome);
          else if (outcome > 0 && passesDuplicates) rejected.set(converted.sourceRow(row), duplicate);
          else dropped += outcome;
        }
      }
      return { rejected, dropped };
    },
  };
}

/** In SQLite's own words, if only one key can be meant. */
function duplicateOf({ name, uniqueKeys, hidesKeys }: TargetTable): Rejection {
  const [parts] = uniqueKeys.values();
  if (uniqueKeys.size !== 1 || hidesKeys) return { reason: `UNIQUE constraint failed in ${name.name}` };
  const reason = `UNIQUE constraint failed: ${parts.map((part) => `${name.name}.${part}`).join(', ')}`;
  return { reason, column: parts.join(', ') };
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
  otherRow: Rejection,
): number | Rejection {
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
