import type { Batch } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Outcome } from '../../common/mysql/driver.js';
import { ER } from '../../common/mysql/errors.js';
import { unlessRefused } from '../../common/rdbms/session.js';
import { writeIsolating, type Refusal, type Sifted } from '../../common/rdbms/writer/isolate.js';
import { blameKeys, blameValues } from './blame.js';
import { encodeStatement } from './encoder.js';
import { longestStatement, missingRows, type Load } from './load.js';
import type { Savepoints } from './savepoints.js';
import { readComplaints, skipsRow, toRefusal, type Complaint } from './verdicts.js';

// MySQL keeps 1,024 warnings, unless an administrator says otherwise.
const ROWS_PER_STATEMENT = 1000;

interface Finding {
  blamed: Map<number, Refusal>;
  /** Absent if the statement was undone, so that the other rows are still to be written. */
  dropped?: number;
}

/** Finds many bad rows with one INSERT IGNORE, where halving would take several trips for each. */
export class Sieve {
  constructor(
    private readonly connection: Connection,
    private readonly load: Load,
    private readonly savepoints: Savepoints,
    /** Writes all of some rows or none, in the job's own way. */
    private readonly attempt: (rows: Batch) => Promise<Refusal | number>,
  ) {}

  async sift(rows: Batch): Promise<Sifted | undefined> {
    // IGNORE would turn a trigger's own errors into warnings.
    if (!this.load.strict || this.load.table.hasTriggers) return undefined;
    const sifted: Sifted = { rejected: new Map(), dropped: 0 };
    for (let from = 0; from < rows.rowCount; from += ROWS_PER_STATEMENT) {
      const part = rows.slice(from, Math.min(rows.rowCount, from + ROWS_PER_STATEMENT));
      await this.settle(
        part,
        Array.from({ length: part.rowCount }, (_, row) => from + row),
        sifted,
      );
    }
    return sifted;
  }

  /** `places` has each row's index in the run that is sifted. */
  private async settle(rows: Batch, places: number[], sifted: Sifted): Promise<void> {
    const { blamed, dropped } = await this.examine(rows);
    for (const [row, { reason, column }] of blamed) sifted.rejected.set(places[row], { reason, column });
    if (dropped !== undefined) return void (sifted.dropped += dropped);
    const isLeft = (row: number): boolean => !blamed.has(row);
    const [left, leftPlaces] = [rows.filter(isLeft), places.filter((_, row) => isLeft(row))];
    if (blamed.size > 0 && left.rowCount > 0 && !this.load.statements.isLenientTrial)
      return this.settle(left, leftPlaces, sifted);
    const attempt = async (from: number, to: number): Promise<Refusal | undefined> => {
      const outcome = await this.attempt(left.slice(from, to));
      return typeof outcome === 'number' ? void (sifted.dropped += outcome) : outcome;
    };
    await writeIsolating(0, left.rowCount, attempt, (row, rejection) =>
      sifted.rejected.set(leftPlaces[row], rejection),
    );
  }

  /** It keeps what INSERT IGNORE has stored only if that has altered no row, and each warning has found its row. */
  private async examine(rows: Batch): Promise<Finding> {
    const { connection, load, savepoints } = this;
    const [outcome] = (await this.send(rows, rows.rowCount)) ?? [];
    if (!outcome) return { blamed: new Map() };
    const { complaints, complete } = await readComplaints(connection, outcome.warningCount);
    const { isLenientTrial } = load.statements;
    const isFinal = complete && !isLenientTrial && complaints.every(skipsRow);
    const isDropped = ({ code }: Complaint): boolean =>
      load.mode.verb === 'ignore' && code === ER.DUPLICATE_ENTRY;
    const dropped = complaints.filter(isDropped).length;
    // An upsert's count does not tell skipped rows from updated ones.
    const addsUp =
      ['update', 'replace'].includes(load.mode.verb) ||
      missingRows(load, outcome, rows.rowCount) === complaints.length;
    const byKey =
      isFinal && addsUp
        ? blameKeys(
            complaints.filter((one) => !isDropped(one)),
            rows,
            load,
          )
        : undefined;
    if (byKey) {
      savepoints.keep();
      return { blamed: byKey, dropped };
    }
    await savepoints.undo();
    const byValue = blameValues(complaints, rows, load);
    if (byValue.size > 0 || !complete || (isLenientTrial && complaints.every(skipsRow)))
      return { blamed: byValue };

    // With a statement for each row, the counts of warnings say whose they are.
    const owners = (await this.send(rows, 1))?.flatMap(({ warningCount }, row) =>
      Array<number>(warningCount).fill(row),
    );
    const isPlaced = owners?.length === complaints.length;
    const blamed = new Map<number, Refusal>();
    for (const [index, complaint] of complaints.entries())
      if (isPlaced && (isFinal ? !isDropped(complaint) : !skipsRow(complaint)) && !blamed.has(owners[index]))
        blamed.set(owners[index], toRefusal(complaint, load));
    if (isPlaced && isFinal && addsUp) {
      savepoints.keep();
      return { blamed, dropped };
    }
    await savepoints.undo();
    return { blamed: isFinal ? new Map<number, Refusal>() : blamed };
  }

  /** Undefined, with nothing stored, if the server does not take the rows in this way. */
  private async send(rows: Batch, rowsPerStatement: number): Promise<Outcome[] | undefined> {
    const { connection, load, savepoints } = this;
    if (
      rowsPerStatement < rows.rowCount &&
      !(await connection.allowMultiStatements().then(() => true, unlessRefused))
    )
      return undefined;
    await savepoints.set();
    const sql = encodeStatement(connection, rows, load.columns, load.statements.lenient, rowsPerStatement);
    if (sql.length > longestStatement(connection)) return undefined;
    const { outcomes, refusal } = await connection.send(sql);
    if (refusal?.transient) throw refusal;
    if (!refusal) return outcomes;
    await savepoints.undo();
    return undefined;
  }
}
