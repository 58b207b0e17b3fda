import { isUtf8 } from 'node:buffer';
import { DataxError, type Batch, type Rejection } from 'datax-ts/plugin';
import type { Answer, Connection } from '../../common/mysql/connection.js';
import type { Outcome } from '../../common/mysql/driver.js';
import { ER, type ServerError } from '../../common/mysql/errors.js';
import { writeIsolating, type Refusal } from '../../common/rdbms/writer/isolate.js';
import { encodeFile, encodeStatement } from './encoder.js';
import {
  fitsOneInsert,
  longestStatement,
  missingRows,
  tooLarge,
  warnOfAlteration,
  type Load,
  type Sender,
} from './load.js';
import { chooseMethod, giveUp, type Method } from './methods.js';
import { planSeries } from './series.js';
import {
  duplicateRow,
  isAboutRow,
  readComplaints,
  refusalOfError,
  toRefusal,
  type Complaint,
} from './verdicts.js';

// While bad rows are being isolated, short runs are quicker as INSERTs, which fail without a rollback.
const SHORTEST_RELOAD = 256;
const SAVEPOINT = 'datax_rows';

/**
 * Sends many rows per statement, within one transaction. LOAD DATA LOCAL and INSERT IGNORE report damage only
 * as warnings, so a statement with a warning is undone. The verdict on a row always comes from a plain INSERT
 * of that row alone, which makes the dirty rows the same on every path.
 */
export class BatchSender implements Sender {
  dropped = 0;
  private savepointIsCurrent = false;

  constructor(
    private readonly connection: Connection,
    private readonly load: Load,
    /** The transaction holds rows, which undoing a statement must keep. */
    private hasRows: boolean,
  ) {}

  async send(batch: Batch, reject: (row: number, rejection: Rejection) => void): Promise<void> {
    const stored = await this.sendSeries(batch);
    const attempt = async (from: number, to: number): Promise<Refusal | undefined> => {
      const refusal = await this.attempt(batch, from, to);
      if (refusal) refusal.suspect ??= duplicateRow(refusal, this.load.columns, batch.slice(from, to));
      return refusal;
    };
    await writeIsolating(stored, batch.rowCount, attempt, reject);
  }

  /** Tries a batch as short INSERTs, and returns how many rows they stored. At any error or warning it undoes them. */
  private async sendSeries(batch: Batch): Promise<number> {
    const series = await planSeries(this.connection, this.load, batch);
    if (!series) return 0;
    await this.setSavepoint();
    const { outcomes, refusal } = await series.send();
    if (refusal?.transient) throw refusal;
    const { rowCount, rowsPerStatement } = series;
    const isSound = (outcome: Outcome, index: number): boolean =>
      outcome.warningCount === 0 &&
      missingRows(this.load, outcome, Math.min(rowsPerStatement, rowCount - index * rowsPerStatement)) === 0;
    if (!refusal && outcomes.length === Math.ceil(rowCount / rowsPerStatement) && outcomes.every(isSound)) {
      this.keepRows();
      return rowCount;
    }
    // A warning can be read only if its statement is the last.
    if (!refusal || !isAboutRow(refusal))
      giveUp(
        this.connection,
        this.load,
        series.method,
        refusal?.message ?? 'the server gave a warning, or missed a row',
      );
    await this.undo();
    return 0;
  }

  private async attempt(batch: Batch, from: number, to: number): Promise<Refusal | undefined> {
    const { connection, load } = this;
    const count = to - from;
    const alone = count === 1 && load.strict;
    const request = this.encode(batch, batch.slice(from, to), alone);
    if (!request) return tooLarge(connection);

    const { method } = request;
    await this.setSavepoint();
    const { outcomes, refusal } = await request.send();
    const switchMethod = async (reason: string): Promise<Refusal | undefined> => {
      giveUp(connection, load, method, reason);
      await this.undo();
      return this.attempt(batch, from, to);
    };
    if (!refusal) {
      const warnings = await readComplaints(connection, outcomes[0].warningCount);
      const complaint = warnings.complaints.find(
        ({ code }) => load.mode.verb !== 'ignore' || code !== ER.DUPLICATE_ENTRY,
      );
      // Older MariaDBs end a bulk statement without a word where a trigger writes, and hide triggers from some accounts.
      if (method === 'bulk' && !complaint && outcomes[0].records !== count)
        return switchMethod('the server did not take every row');
      const missing = missingRows(load, outcomes[0], count);
      const duplicates = warnings.complaints.filter(({ code }) => code === ER.DUPLICATE_ENTRY).length;
      const isExplained =
        missing === duplicates || load.table.mayDropRows || (alone && load.mode.verb !== 'ignore');
      return this.judge(complaint, warnings.complete && isExplained, missing);
    }
    if (alone && load.mode.verb === 'ignore' && refusal.errno === ER.DUPLICATE_ENTRY)
      return void this.dropped++;
    if (count === 1 && this.isFalseNull(batch, from, refusal)) throw refusal;
    if (isAboutRow(refusal)) return this.blame(batch, from, refusalOfError(refusal, load));
    if (method === 'INSERT' || refusal.transient) throw refusal;
    // If the cause is not the method itself, INSERT will meet it too.
    return switchMethod(refusal.message);
  }

  /** Undefined if the rows are too large for one statement. */
  private encode(
    batch: Batch,
    rows: Batch,
    alone: boolean,
  ): { method: Method; send(): Promise<Answer> } | undefined {
    const { connection, load } = this;
    const { columns, statements } = load;
    const limit = longestStatement(connection);
    const method =
      rows.rowCount > 1 && fitsOneInsert(connection, load, rows)
        ? chooseMethod(connection, load, rows)
        : 'INSERT';
    if (method === 'bulk') {
      const parameters = load.parameters.forBulk(connection, rows);
      if (parameters.length <= limit)
        return { method, send: () => connection.sendBulk(statements.prepared(1), parameters) };
    }
    if (method === 'LOAD DATA' && rows.rowCount >= Math.min(SHORTEST_RELOAD, batch.rowCount)) {
      const file = encodeFile(connection, rows, columns);
      if (file && isUtf8(file))
        return { method, send: () => connection.send(statements.load as Buffer, file) };
    }
    const sql = encodeStatement(connection, rows, columns, alone ? statements.single : statements.insert);
    return sql.length > limit ? undefined : { method: 'INSERT', send: () => connection.send(sql) };
  }

  /** Keeps or undoes a statement that the server has run. */
  private async judge(
    complaint: Complaint | undefined,
    isExplained: boolean,
    missing: number,
  ): Promise<Refusal | undefined> {
    const { strict, table } = this.load;
    if (!strict && complaint) warnOfAlteration(this.load);
    if (strict && (complaint || !isExplained)) {
      await this.undo();
      return toRefusal(
        complaint ?? { code: 0, message: 'the server did not say what became of the row' },
        table,
      );
    }
    this.dropped += missing;
    this.keepRows();
    return undefined;
  }

  private async setSavepoint(): Promise<void> {
    if (this.hasRows && !this.savepointIsCurrent) await this.connection.query(`SAVEPOINT ${SAVEPOINT}`);
    this.savepointIsCurrent = true;
  }

  private keepRows(): void {
    this.hasRows = true;
    this.savepointIsCurrent = false;
  }

  /** The server calls a value NULL that is not: another client's LOAD DATA has left it in that state. */
  private isFalseNull(batch: Batch, row: number, { errno, serverMessage }: ServerError): boolean {
    const { columns, table } = this.load;
    if (errno !== ER.BAD_NULL || table.hasTriggers) return false;
    const blamed = columns.find(({ target }) => serverMessage.includes(`'${target.name}'`));
    return blamed !== undefined && batch.cell(row, blamed.index) !== null;
  }

  /** DataX lets the server number rows whose id is 0, so it would not have met their duplicate key. */
  private blame(batch: Batch, row: number, refusal: Refusal): Refusal {
    const id = this.load.columns.find(({ target }) => target.autoIncrement);
    if (!id || batch.cell(row, id.index) !== '0' || !refusal.reason.startsWith("Duplicate entry '0'"))
      return refusal;
    const reason = `${refusal.reason}. To have the server number the rows, leave the column out or give it NULL`;
    return { ...refusal, reason };
  }

  private async undo(): Promise<void> {
    const { outcomes, refusal } = await this.connection.send(
      Buffer.from(this.hasRows ? `ROLLBACK TO ${SAVEPOINT}` : 'ROLLBACK'),
    );
    if (refusal) throw refusal;
    const { complaints } = await readComplaints(this.connection, outcomes[0].warningCount);
    if (complaints.some(({ code }) => code === ER.ROLLBACK_INCOMPLETE)) {
      throw new DataxError(
        'SQL',
        'a statement with a bad row cannot be undone, since a trigger wrote to a table without transactions',
      );
    }
  }
}
