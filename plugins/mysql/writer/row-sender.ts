import { DataxError, type Batch, type Rejection } from 'datax-ts/plugin';
import { encodeStatement } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { ER } from '../errors.js';
import { longestStatement, missingRows, tooLarge, warnOfAlteration, type Load, type Sender } from './load.js';
import { isAboutRow, readComplaints, refusalOfError } from './verdicts.js';

const MOST_STATEMENTS = 1024;

/**
 * For tables without transactions, which keep the head of a failed statement and cannot undo anything. Each
 * row is a statement of its own. They travel many at a time, and the replies say exactly how far the server got.
 */
export class RowSender implements Sender {
  dropped = 0;
  /** The warnings that every statement gets, whatever its row. */
  private usualWarnings = 0;

  constructor(
    private readonly connection: Connection,
    private readonly load: Load,
  ) {}

  async send(batch: Batch, reject: (row: number, rejection: Rejection) => void): Promise<void> {
    const { connection, load } = this;
    await connection.allowMultiStatements();
    // Starting with one row shows which warnings are usual.
    for (let from = 0, count = 1; from < batch.rowCount;) {
      const to = Math.min(batch.rowCount, from + count);
      const sql = encodeStatement(connection, batch.slice(from, to), load.columns, load.statements.single, 1);
      if (sql.length > longestStatement(connection)) {
        if (to - from === 1) reject(from++, tooLarge(connection));
        count = Math.ceil(count / 2);
        continue;
      }
      const { outcomes, refusal } = await connection.send(sql);
      await this.checkWarnings(
        outcomes.map(({ warningCount }) => warningCount),
        to - from === 1,
      );
      for (const outcome of outcomes) this.dropped += missingRows(load, outcome, 1);
      from += outcomes.length;
      count = Math.min(MOST_STATEMENTS, Math.max(1, outcomes.length * 2));
      if (!refusal) continue;
      if (load.mode.verb === 'ignore' && refusal.errno === ER.DUPLICATE_ENTRY) this.dropped++;
      else if (isAboutRow(refusal)) reject(from, refusalOfError(refusal, load));
      else throw refusal;
      from++;
    }
  }

  private async checkWarnings(counts: number[], readable: boolean): Promise<void> {
    if (counts.every((count) => count <= this.usualWarnings)) return;
    const complaint = readable
      ? (await readComplaints(this.connection, counts[0])).complaints[0]
      : { message: 'it gave a warning' };
    if (!complaint) this.usualWarnings = counts[0];
    else if (!this.load.strict) warnOfAlteration(this.load);
    else {
      const table = this.load.table.name.name;
      throw new DataxError(
        'SQL',
        `the server altered a value (${complaint.message}), and ${table} has no transactions to undo that`,
      );
    }
  }
}
