import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasStateFolder, stateFolder } from '../storage/state-folder.js';
import type { Identity } from './identity.js';

/**
 * Tells a run with checkpoints that the job has run without them since, which leaves no trace in the target. Where the
 * state folder cannot be written there is no note, and the ledger alone decides.
 */
export class RunNote {
  private readonly stem?: string;

  constructor({ localJob, runKey }: Identity) {
    if (hasStateFolder()) this.stem = join(stateFolder(), localJob, runKey);
  }

  get isUnfinished(): boolean {
    return this.stem !== undefined && existsSync(`${this.stem}.unfinished`);
  }

  get isOvertaken(): boolean {
    return this.stem !== undefined && existsSync(`${this.stem}.overtaken`);
  }

  begin(): void {
    // This one must go or fail, since it would have the next run discard this one.
    if (this.isOvertaken) rmSync(`${this.stem}.overtaken`);
    this.ifWritable((stem) => {
      mkdirSync(dirname(stem), { recursive: true, mode: 0o700 });
      writeFileSync(`${stem}.unfinished`, '');
    });
  }

  finish(): void {
    this.ifWritable((stem) => rmSync(`${stem}.unfinished`, { force: true }));
  }

  overtake(): void {
    this.ifWritable((stem) => renameSync(`${stem}.unfinished`, `${stem}.overtaken`));
  }

  private ifWritable(change: (stem: string) => void): void {
    try {
      if (this.stem !== undefined) change(this.stem);
    } catch {
      // The run goes on without a note.
    }
  }
}
