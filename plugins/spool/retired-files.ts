import { join } from 'node:path';
import { HIDDEN_PREFIX, newOwner, seal, unseal } from 'datax-ts/files';
import type { Locks } from './locks.js';
import { IN_PROGRESS, type Spool, type SpoolFile } from './spool.js';

// A server gives up a silent upload within minutes, and each look there is a round trip.
const WATCHED_MS = { local: 3_600_000, remote: 600_000 };
const LEAST_PAUSE_MS = 2000;
const PAUSE_PER_CHECK_TIME = 20;

/** It is part of the stored format. */
interface Note {
  name: string;
  /** Where the file went, its size then, and when that was. */
  path: string;
  size: number;
  at: number;
}

/** Finds files whose producer went on writing after they were retired, through a descriptor that it kept open. */
export class RetiredFiles {
  private readonly folder: string;
  private readonly unsaved: Note[] = [];
  private nextCheck = 0;

  constructor(
    private readonly spool: Spool,
    private readonly locks: Locks,
  ) {
    this.folder = join(spool.home, `${HIDDEN_PREFIX}retired`);
  }

  note({ name, size, version }: SpoolFile, path: string): void {
    // Without its history, the ledger would take a file that is brought back for a new one.
    if (version || this.spool.options.keepHistoryDays === 0) return;
    this.unsaved.push({ name, path, size, at: this.spool.now() });
  }

  async save(): Promise<void> {
    const { storage } = this.spool;
    const notes = this.unsaved.splice(0);
    if (notes.length === 0) return;
    await storage.makeFolder(this.folder);
    await storage.createText(join(this.folder, newOwner()), notes.map((note) => seal(note)).join(''));
  }

  /** Makes each grown file a leftover again. The ledger has other content for it, so it is then set aside. */
  async bringBackGrown(): Promise<void> {
    const { storage } = this.spool;
    const began = performance.now();
    if (began < this.nextCheck) return;
    await this.save();
    const oldest = this.spool.now() - WATCHED_MS[storage.address === undefined ? 'local' : 'remote'];
    const saved = new Map<string, Note[]>();
    for (const path of (await storage.names(this.folder)).map((name) => join(this.folder, name)))
      saved.set(path, unseal<Note>((await storage.readText(path)) ?? '', path));
    // A path is used again once its file has been cleared away.
    const inOrder = [...saved.values()].flat().sort((a, b) => a.at - b.at);
    const waiting = new Set<Note>();
    for (const note of new Map(inOrder.map((each) => [each.path, each])).values())
      if (((await storage.stat(note.path))?.size ?? 0) > note.size && !(await this.bringBack(note)))
        waiting.add(note);
    for (const [path, notes] of saved) {
      // Another process may be writing one that is empty.
      const lastAt = notes.at(-1)?.at ?? (await storage.stat(path))?.modifiedMs ?? 0;
      if (lastAt < oldest && !notes.some((note) => waiting.has(note))) await storage.remove(path);
    }
    this.nextCheck = began + Math.max(LEAST_PAUSE_MS, PAUSE_PER_CHECK_TIME * (performance.now() - began));
  }

  /** False while another file of that name is under way, or a file channel still has its rows. */
  private async bringBack({ name, path }: Note): Promise<boolean> {
    const { storage, folder } = this.spool;
    const lock = await this.locks.take(this.locks.pathOf(name));
    if (!lock) return false;
    const leftover = join(folder, name + IN_PROGRESS);
    const isFree = !(await storage.stat(leftover));
    if (isFree) await storage.rename(path, leftover);
    await lock.release(!isFree);
    return isFree;
  }
}
