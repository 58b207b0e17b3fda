import { createHash } from 'node:crypto';

/** What a task's attempts have put in the dirty file. They may meet the rows in any order, and rows may be equal. */
export class EarlierLines {
  /** By a line's hash: how often the file has it. */
  private readonly inFile = new Map<string, number>();
  private inAttempt = new Map<string, number>();

  startAttempt(): void {
    this.inAttempt = new Map();
  }

  /** Calls `add` unless an earlier attempt has listed this row. */
  addOnce(line: string, add: () => void): void {
    const hash = createHash('sha256').update(line).digest().toString('latin1', 0, 16);
    const count = (this.inAttempt.get(hash) ?? 0) + 1;
    this.inAttempt.set(hash, count);
    if (count <= (this.inFile.get(hash) ?? 0)) return;
    add();
    this.inFile.set(hash, count);
  }
}
