import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { stateFolder } from '../storage/state-folder.js';
import type { Identity } from './identity.js';

/** Tells a resumable run that the job has run without checkpoints since, which leaves no trace in the target. */
export class RunNote {
  private readonly unfinished: string;
  private readonly overtaken: string;

  constructor({ localJob, slot }: Identity) {
    const stem = join(stateFolder(), localJob, slot);
    [this.unfinished, this.overtaken] = [`${stem}.unfinished`, `${stem}.overtaken`];
  }

  get isUnfinished(): boolean {
    return existsSync(this.unfinished);
  }

  get isOvertaken(): boolean {
    return existsSync(this.overtaken);
  }

  begin(): void {
    mkdirSync(dirname(this.unfinished), { recursive: true });
    writeFileSync(this.unfinished, '');
    rmSync(this.overtaken, { force: true });
  }

  finish(): void {
    rmSync(this.unfinished, { force: true });
  }

  /** Returns whether a run was unfinished. */
  overtake(): boolean {
    const { isUnfinished } = this;
    if (isUnfinished) renameSync(this.unfinished, this.overtaken);
    return isUnfinished;
  }
}
