import type { Batch } from 'datax-ts/plugin';
import { encodeStatement, type Flight, type Slot } from 'datax-ts/sql';
import type { Answer, Connection } from '../connection.js';
import { fileOf, fitsOneInsert, longestStatement, type Load } from './load.js';
import { chooseMethod, isProven, isUndoable, type Method } from './methods.js';
import { rollBackTo } from './savepoints.js';
import { isSound, rowsPerStatementOf } from './series.js';

interface Request {
  rowsPerStatement: number;
  send(): Promise<Answer>;
}

/**
 * Sends a batch behind a savepoint of its own, by a method that has worked on this connection. Later statements wipe
 * out its warnings, so any warning fails it.
 */
export function sendAhead(connection: Connection, load: Load, rows: Batch, slot: Slot): Flight | undefined {
  if (load.isolation.isDense || !isUndoable(load, rows) || !fitsOneInsert(connection, load, rows))
    return undefined;
  const chosen = chooseMethod(connection, load, rows);
  const isShort = rows.rowCount <= (chosen === 'series' ? rowsPerStatementOf(load) : 1);
  const method = isShort ? 'INSERT' : chosen;
  const request =
    (method === 'INSERT' || isProven(connection, load, method)) &&
    requestOf(connection, load, rows, method, slot);
  if (!request) return undefined;

  const savepoint = `datax_flight_${slot.id}`;
  const judge = (answer: Answer): 0 | undefined => {
    if (answer.refusal?.transient) throw answer.refusal;
    const hasAllRows = method !== 'bulk' || answer.outcomes.at(0)?.records === rows.rowCount;
    return hasAllRows && isSound(load, answer, rows.rowCount, request.rowsPerStatement) ? 0 : undefined;
  };
  return {
    dropped: Promise.all([connection.query(`SAVEPOINT ${savepoint}`), request.send()]).then(([, answer]) =>
      judge(answer),
    ),
    undo: () => rollBackTo(connection, savepoint),
  };
}

function requestOf(
  connection: Connection,
  load: Load,
  rows: Batch,
  method: Method,
  slot: Slot,
): Request | undefined {
  const { columns, statements } = load;
  const limit = longestStatement(connection);
  if (method === 'LOAD DATA') {
    const file = fileOf(slot, load, rows);
    return (
      file && {
        rowsPerStatement: rows.rowCount,
        send: () => connection.send(statements.load as Buffer, file, true),
      }
    );
  }
  if (method === 'bulk' && connection.hasPrepared(statements.prepared(1))) {
    const parameters = load.parameters.forBulk(slot, rows);
    const send = (): Promise<Answer> => connection.sendBulk(statements.prepared(1), parameters);
    return parameters.length > limit ? undefined : { rowsPerStatement: rows.rowCount, send };
  }
  if (method !== 'series' && method !== 'INSERT') return undefined;
  const rowsPerStatement = method === 'series' ? rowsPerStatementOf(load) : rows.rowCount;
  const sql = encodeStatement(slot, rows, columns, statements.insert, rowsPerStatement);
  return sql.length > limit ? undefined : { rowsPerStatement, send: () => connection.send(sql) };
}
