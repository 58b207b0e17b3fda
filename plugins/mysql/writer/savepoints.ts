import { DataxError } from 'datax-ts/plugin';
import type { Connection } from '../connection.js';
import { ER } from '../errors.js';
import { readComplaints } from './verdicts.js';

const SAVEPOINT = 'datax_rows';

/** Lets the statements of one transaction be undone singly. */
export class Savepoints {
  private isCurrent = false;

  constructor(
    private readonly connection: Connection,
    /** The transaction holds rows, which undoing a statement must keep. */
    private hasRows: boolean,
  ) {}

  /** Call it before each statement, and `keep` or `undo` after one that has run. */
  async set(): Promise<void> {
    if (this.hasRows && !this.isCurrent) await this.connection.query(`SAVEPOINT ${SAVEPOINT}`);
    this.isCurrent = true;
  }

  keep(): void {
    this.hasRows = true;
    this.isCurrent = false;
  }

  undo(): Promise<void> {
    return rollBackTo(this.connection, this.hasRows ? SAVEPOINT : undefined);
  }
}

/** Without a savepoint, it undoes the whole transaction. */
export async function rollBackTo(connection: Connection, savepoint: string | undefined): Promise<void> {
  const { outcomes, refusal } = await connection.send(
    Buffer.from(savepoint ? `ROLLBACK TO ${savepoint}` : 'ROLLBACK'),
  );
  if (refusal) throw refusal;
  const { complaints } = await readComplaints(connection, outcomes[0].warningCount);
  if (complaints.some(({ code }) => code === ER.ROLLBACK_INCOMPLETE)) {
    throw new DataxError(
      'SQL',
      'a statement with a bad row cannot be undone, since a trigger wrote to a table without transactions',
    );
  }
}
