import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { hasStateFolder, stateFolder } from '../storage/state-folder.js';
import type { Identity } from './identity.js';

/** Where a run keeps its ledger. It is empty if that does not matter. */
export type LedgerPlace = 'target' | 'local' | '';

/**
 * Tells a run of an unfinished one whose ledger it does not read, and that one in turn that the job has run since.
 * Where the state folder cannot be written there is no marker, and the ledger alone decides.
 */
export class RunMarker {
  /** New markers get the first. */
  private readonly stems: string[];

  constructor({ localJob, runKey, selectionKey }: Identity) {
    this.stems = hasStateFolder()
      ? [selectionKey, runKey].map((key) => join(stateFolder(), localJob, key))
      : [];
  }

  get isUnfinished(): boolean {
    return this.find('unfinished') !== undefined;
  }

  /** Whether an unfinished run keeps its ledger elsewhere than one in this place. */
  isElsewhere(place: LedgerPlace): boolean {
    return differs(this.find('unfinished'), place);
  }

  /** Whether the job has run since the unfinished run whose ledger is in this place. */
  isOvertaken(place: LedgerPlace): boolean {
    const path = this.find('overtaken');
    return path !== undefined && !differs(path, place);
  }

  begin(place: LedgerPlace): void {
    // This one must go or fail, since it would have the next run discard this one.
    while (this.isOvertaken(place)) rmSync(this.find('overtaken') as string);
    ifWritable(() => {
      mkdirSync(dirname(this.stems[0]), { recursive: true, mode: 0o700 });
      writeFileSync(`${this.stems[0]}.unfinished`, place);
    });
  }

  finish(): void {
    for (const stem of this.stems) ifWritable(() => rmSync(`${stem}.unfinished`, { force: true }));
  }

  overtake(): void {
    for (const stem of this.stems) ifWritable(() => renameSync(`${stem}.unfinished`, `${stem}.overtaken`));
  }

  private find(kind: 'unfinished' | 'overtaken'): string | undefined {
    return this.stems.map((stem) => `${stem}.${kind}`).find((path) => existsSync(path));
  }
}

function differs(path: string | undefined, place: LedgerPlace): boolean {
  const marked = path && readFileSync(path, 'utf8');
  return Boolean(marked) && (marked === 'target') !== (place === 'target');
}

function ifWritable(change: () => void): void {
  try {
    change();
  } catch {
    // The run goes on without its marker.
  }
}
