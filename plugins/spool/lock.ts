import type { Holder, Storage } from 'datax-ts/plugin';
import { seal } from 'datax-ts/files';

/** The file channel that has a file's rows. If the file is bound to it, nobody else may take the lock. */
export interface Binding extends Holder {
  ticket: string;
  isBound: boolean;
}

interface FileProgress {
  rows?: number;
  fraction?: number;
  /** The file was retired while its rows are still in a channel. */
  isRetired?: boolean;
  /** Its owner has let go of a file that is unfinished. */
  isFree?: boolean;
}

/** A line of a lock. It is part of the stored format. */
export interface Heartbeat extends FileProgress {
  owner: string;
  process: string;
  epoch: number;
  at: number;
  binding?: Binding;
}

/** A lock that this thread has, or had. */
export class Lock {
  private readonly firstLine: string;
  private writing: Promise<unknown> = Promise.resolve();
  private nextWrite?: Promise<void>;
  isParked = false;

  constructor(
    private readonly storage: Storage,
    readonly path: string,
    private heartbeat: Heartbeat,
    /** Those that the timer keeps alive. */
    private readonly beating: Set<Lock>,
    /** The last heartbeat of the owner before. */
    readonly earlier?: Heartbeat,
  ) {
    this.firstLine = seal(heartbeat);
  }

  get binding(): Binding | undefined {
    return this.heartbeat.binding;
  }

  async isHeld(): Promise<boolean> {
    return (await this.storage.readText(this.path))?.startsWith(this.firstLine) ?? false;
  }

  /** Beats that wait their turn share one line, or they would pile up on a slow storage. */
  beat(progress?: FileProgress): Promise<void> {
    this.heartbeat = { ...this.heartbeat, ...progress, at: Date.now() };
    this.nextWrite ??= this.writing.then(async () => {
      this.nextWrite = undefined;
      // The line break ends a line that was torn.
      if (await this.isHeld()) await this.storage.appendText(this.path, `\n${seal(this.heartbeat)}`);
    });
    this.writing = this.nextWrite.catch(() => {});
    return this.nextWrite;
  }

  /** Leaves it in place without heartbeats. */
  park(): void {
    this.isParked = true;
    void this.writing.then(() => this.beating.delete(this));
  }

  /** Parks it, and waits for a heartbeat that is under way. */
  async silence(): Promise<void> {
    this.park();
    await this.writing;
  }

  /** If the file is unfinished, a lock that shows rows or a channel stays as their evidence. */
  async release(isUnfinished = false): Promise<void> {
    // Where an append rewrites the file, a late one would bring the lock back.
    await this.silence();
    if (isUnfinished && (this.heartbeat.rows || this.binding)) await this.beat({ isFree: true });
    else if (await this.isHeld()) await this.storage.remove(this.path);
  }
}
