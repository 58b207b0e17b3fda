import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DataxError } from '../errors.js';
import { hashOf } from '../hash.js';
import type { Json } from '../json.js';
import { replaceFile, syncPath } from '../storage/durable.js';
import { seal, unseal } from '../storage/sealed.js';
import { stateFolder } from '../storage/state-folder.js';
import { differences, type Identity } from './identity.js';

const RESET = 'run with --reset-mark to read the source from its start';

/** It is part of the stored format. */
type Stored = {
  state?: Json;
  /** How often the state has moved. */
  serial: number;
  fingerprint: Identity['fingerprint'];
  /** Stands for the target of a run that has begun from this state. */
  underway?: string;
};

/** What a reader remembers between runs, in the state folder. */
export class ReaderState {
  private readonly path: string;
  private readonly target: string;
  private stored: Stored;

  /** With `resets`, what is stored is passed over, and replaced by `begin`. */
  constructor(identity: Identity, resets = false) {
    const { job, fingerprint } = identity.memory;
    this.path = join(stateFolder(), job, 'remembered');
    this.target = hashOf([identity.localJob, identity.fingerprint["the writer's target"]]);
    this.stored = { serial: 0, fingerprint };
    if (resets || !existsSync(this.path)) return;
    const [stored] = unseal<Stored>(readFileSync(this.path, 'utf8'), this.path);
    if (!stored) throw new DataxError('STATE', `${this.path} is damaged. Restore it, or ${RESET}`);
    const changed = differences(stored.fingerprint, fingerprint);
    if (changed.length > 0 && stored.state !== undefined)
      throw new DataxError(
        'STATE',
        `the job's mark is of a run that differed in ${changed.join(', ')}. Give this job its own job.name, or ${RESET}`,
      );
    this.stored = { ...stored, fingerprint };
  }

  get value(): Json | undefined {
    return this.stored.state;
  }

  get serial(): number {
    return this.stored.serial;
  }

  /** Fails where going on from this state would repeat rows. `inTarget` is the serial that the target last saw. */
  assertCurrent(inTarget: number, restarts: boolean): void {
    const { serial, underway = this.target } = this.stored;
    if (inTarget > serial) {
      const problem = `the target has rows of a later run than ${this.path} knows of`;
      const advice = 'Run the job where its state folder is, and keep that (DATAX_STATE_DIR)';
      throw new DataxError('STATE', `${problem}. ${advice}, or ${RESET}`);
    }
    if (underway !== this.target && !restarts) {
      const problem = 'the last run of this job is unfinished, and wrote to another target';
      throw new DataxError(
        'STATE',
        `${problem}. Run it again with its variables, or with --restart to deliver its rows here too`,
      );
    }
  }

  begin(): Promise<void> {
    return this.write({ ...this.stored, underway: this.target });
  }

  /** Without a state, the old one stays. */
  finish(state: Json | undefined): Promise<void> {
    const { serial, fingerprint } = this.stored;
    return this.write(
      state === undefined
        ? { ...this.stored, underway: undefined }
        : { state, serial: serial + 1, fingerprint },
    );
  }

  private async write(stored: Stored): Promise<void> {
    const { path } = this;
    replaceFile(path, seal((this.stored = stored)));
    await syncPath(dirname(path));
    await syncPath(stateFolder());
  }
}
