import type { Batch } from 'datax-ts/plugin';
import { encodeStatement, unlessRefused } from 'datax-ts/sql';
import type { Answer, Connection } from '../connection.js';
import { fitsOneInsert, longestStatement, missingRows, type Load } from './load.js';
import { chooseMethod, giveUp, type Method } from './methods.js';

// MySQL runs statements of about this many values a fifth faster than those of a whole batch.
const VALUES_PER_STATEMENT = 2000;

/** Short INSERTs of a batch's first `rowCount` rows. They stop at the first error. */
interface Series {
  method: Method;
  rowCount: number;
  rowsPerStatement: number;
  send(): Promise<Answer>;
}

export function rowsPerStatementOf({ columns }: Load): number {
  return Math.ceil(VALUES_PER_STATEMENT / columns.length);
}

/** Whether statements of so many rows each have stored them all, unaltered. */
export function isSound(
  load: Load,
  { outcomes, refusal }: Answer,
  rowCount: number,
  rowsPerStatement: number,
): boolean {
  const rowsOf = (index: number): number => Math.min(rowsPerStatement, rowCount - index * rowsPerStatement);
  return (
    !refusal &&
    outcomes.length === Math.ceil(rowCount / rowsPerStatement) &&
    outcomes.every(
      (outcome, index) => outcome.warningCount === 0 && missingRows(load, outcome, rowsOf(index)) === 0,
    )
  );
}

/** Undefined if the batch is better sent in another way. */
export async function planSeries(
  connection: Connection,
  load: Load,
  batch: Batch,
): Promise<Series | undefined> {
  const rowsPerStatement = rowsPerStatementOf(load);
  const method = batch.rowCount > rowsPerStatement && chooseMethod(connection, load, batch);
  if (method === 'prepared' && fitsOneInsert(connection, load, batch))
    return prepared(connection, load, batch, rowsPerStatement);
  if (method !== 'series') return undefined;

  const sql = encodeStatement(connection, batch, load.columns, load.statements.insert, rowsPerStatement);
  if (sql.length > longestStatement(connection)) return undefined;
  if (await connection.allowMultiStatements().then(() => true, unlessRefused))
    return { method, rowCount: batch.rowCount, rowsPerStatement, send: () => connection.send(sql) };
  giveUp(connection, load, method, 'the server takes one statement at a time');
  return undefined;
}

function prepared(
  connection: Connection,
  load: Load,
  batch: Batch,
  rowsPerStatement: number,
): Series | undefined {
  const sql = load.statements.prepared(rowsPerStatement);
  const executions = load.parameters.forStatements(connection, batch, rowsPerStatement);
  const send = async (): Promise<Answer> => {
    const outcomes = [];
    for (const execution of executions) {
      const answer = await connection.execute(sql, execution);
      if (answer.refusal) return answer;
      outcomes.push(...answer.outcomes);
    }
    return { outcomes };
  };
  return executions.length > 0
    ? { method: 'prepared', rowCount: executions.length * rowsPerStatement, rowsPerStatement, send }
    : undefined;
}
