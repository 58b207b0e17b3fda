import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { DataxError, messageOf } from '../errors.js';
import { hashOf } from '../hash.js';
import type { Json } from '../json.js';
import { replaceFile, syncPath } from '../storage/durable.js';
import { seal, unseal } from '../storage/sealed.js';
import { hasStateFolder, stateFolder } from '../storage/state-folder.js';
import { describeDifferences, TARGET_PART, type Fingerprint, type Identity } from './identity.js';
import type { LedgerPlace } from './run-marker.js';

const RESET = 'run with --reset-mark to read the source from its start';

/** It is part of the stored format. */
export type StoredState = {
  state?: Json;
  /** How often the state has moved or been reset. */
  serial: number;
  fingerprint: Fingerprint;
  /** Stands for the target of a run that has begun from this state. Only the local copy has it. */
  underway?: string;
  /** Stands for the target whose ledger has this state too. Only the local copy has it. */
  committedIn?: string;
};

/**
 * What a reader remembers between runs. It commits in the ledger with the end of each run. A copy in the state folder
 * serves while the target is down, and carries the state to the next day's target.
 */
export class ReaderState {
  stored: StoredState;
  private readonly target: string;
  private isDamaged = false;

  constructor(
    private readonly identity: Identity,
    private readonly place: LedgerPlace,
  ) {
    this.target = hashOf([identity.localJob, identity.fingerprint[TARGET_PART]]);
    this.stored = { serial: 0, fingerprint: identity.state.fingerprint };
    if (!hasStateFolder() || !existsSync(this.path)) return;
    const copy = unseal<StoredState>(readFileSync(this.path, 'utf8'), this.path).at(0);
    this.stored = copy ?? this.stored;
    this.isDamaged = !copy;
  }

  /** It fails if the state is not this job's. */
  get value(): Json | undefined {
    const { state, fingerprint } = this.stored;
    if (this.isDamaged) throw new DataxError('STATE', `${this.path} is damaged. Restore it, or ${RESET}`);
    const changed = describeDifferences(fingerprint, this.identity.state.fingerprint);
    if (!changed || state === undefined) return state;
    throw new DataxError(
      'STATE',
      `the job's mark is of a run that differed in ${changed}. Give this job its own job.name, or ${RESET}`,
    );
  }

  /** Takes up the ledger's state if that is the later one, or if the target was restored to it. Returns whether it did. */
  catchUp(inLedger: StoredState | undefined): boolean {
    if (!inLedger) return false;
    const { serial, state, committedIn } = this.stored;
    // Since a restore, another machine may have brought the serial back to this one's.
    const isSame = inLedger.serial === serial && isDeepStrictEqual(inLedger.state, state);
    const isRestored = committedIn === this.committedIn && !isSame;
    if (inLedger.serial <= serial && !isRestored) return false;
    this.stored = { ...inLedger, committedIn: this.committedIn };
    this.isDamaged = false;
    return true;
  }

  /** Whether this state was committed in the job's target. */
  get wasCommittedHere(): boolean {
    return this.stored.state !== undefined && this.stored.committedIn === this.committedIn;
  }

  /** The serial still grows, so that no older copy on another machine can win. */
  reset(serialInLedger = 0): void {
    const serial = Math.max(this.stored.serial, serialInLedger) + 1;
    this.stored = { serial, fingerprint: this.identity.state.fingerprint };
    this.isDamaged = false;
  }

  /** Fails where going on from this state would repeat rows. A run's record has the serial that the target last saw. */
  assertCurrent(serialInRecord = 0, restarts = false): void {
    void this.value;
    const { serial, underway = this.target } = this.stored;
    if (serialInRecord > serial) {
      const problem = `the target has rows of a later run than ${this.path} knows of`;
      const advice = 'Run the job where its state folder is, and keep that (DATAX_STATE_DIR)';
      throw new DataxError('STATE', `${problem}. ${advice}, or ${RESET}`);
    }
    if (underway !== this.target && !restarts) {
      const problem = 'the last run of this job is unfinished, and wrote to another target';
      const advice = 'Run it again with its variables, or with --restart to deliver its rows here too';
      throw new DataxError('STATE', `${problem}. ${advice}`);
    }
  }

  /** Moves to the end of a run. Without a new state, the old one stays. */
  advance(state: Json | undefined): void {
    const { fingerprint } = this.identity.state;
    const { serial } = this.stored;
    this.stored =
      state === undefined
        ? { state: this.stored.state, serial, fingerprint }
        : { state, serial: serial + 1, fingerprint };
  }

  /** Only a job whose target has variables cannot do without the copy, since its next ledger may be another. */
  async saveCopy(isUnderway: boolean): Promise<void> {
    try {
      const marks = isUnderway ? { underway: this.target } : { committedIn: this.committedIn };
      replaceFile(this.path, seal({ ...this.stored, ...marks }));
      await syncPath(dirname(this.path));
      await syncPath(stateFolder());
    } catch (error) {
      if (TARGET_PART in this.identity.state.fingerprint) return;
      const reason =
        "The job's target has variables, so it keeps its mark in the state folder (DATAX_STATE_DIR)";
      throw new DataxError('IO', `${messageOf(error)}. ${reason}`);
    }
  }

  private get committedIn(): string {
    return `${this.target} ${this.place}`;
  }

  private get path(): string {
    return join(stateFolder(), this.identity.state.job, 'remembered');
  }
}
