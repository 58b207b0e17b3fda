import { dirname, join, relative } from 'node:path';
import { DataxError } from '../errors.js';
import type { Ledger, LedgerChange, LedgerEntry } from './ledger.js';
import { hasDied, newOwner } from './owner.js';
import { seal, unseal } from './sealed.js';
import type { Storage } from './storage.js';

const MANIFESTS_PER_SNAPSHOT = 200;
const ABANDONED_AFTER_MS = 7 * 24 * 3600 * 1000;
const STAGED = 'staged-';

type Kind = 'manifest' | 'snapshot';

/** A staged file, and where it belongs once it is committed. */
type Move = [from: string, to: string];

interface Manifest {
  changes: LedgerChange[];
  /** The paths are relative to the ledger's folder. */
  moves: Move[];
}

/**
 * A ledger of numbered manifests. Whoever creates the next number has committed, so processes need no lock.
 * A snapshot replaces the manifests up to its own number.
 */
export class FolderLedger implements Ledger {
  private entries = new Map<string, LedgerEntry>();
  private applied = 0;
  private opening?: Promise<void>;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly storage: Storage,
    private readonly folder: string,
  ) {}

  open(): Promise<void> {
    return (this.opening ??= this.inTurn(async () => {
      await this.storage.makeFolder(this.folder);
      for (const parent of [dirname(this.folder), dirname(dirname(this.folder))])
        await this.storage.syncFolder(parent);
      // Abandoned files are listed before the manifests are read, since an owner may commit a file just before it dies.
      const abandoned = await this.abandonedFiles();
      this.entries.clear();
      this.applied = 0;
      await this.catchUp();
      for (const path of abandoned) await this.storage.remove(path);
    }));
  }

  /** A path for a file that a later `change` will move into place. It is cleared away if this process dies first. */
  stagingPath(): string {
    return join(this.folder, STAGED + newOwner());
  }

  get(keys: string[]): Promise<LedgerEntry[]> {
    return this.whenCurrent(() => keys.flatMap((key) => this.entries.get(key) ?? []));
  }

  list(prefix: string, finishedBefore?: number): Promise<LedgerEntry[]> {
    const isWanted = ({ key, finishedAt = Infinity }: LedgerEntry): boolean =>
      key.startsWith(prefix) && (finishedBefore === undefined || finishedAt < finishedBefore);
    return this.whenCurrent(() => [...this.entries.values()].filter(isWanted));
  }

  /** The files are moved if and only if the changes are made, by whoever opens the ledger next if need be. */
  change(changes: LedgerChange[], moves: Move[] = []): Promise<boolean> {
    const manifest: Manifest = {
      changes,
      moves: moves.map(([from, to]) => [relative(this.folder, from), relative(this.folder, to)]),
    };
    return this.inTurn(async () => {
      for (const [from] of moves)
        if (!(await this.storage.stat(from)))
          throw new DataxError('IO', `${from} was removed while the job ran`);
      do {
        await this.catchUp();
        if (changes.some(({ key, revision }) => (this.entries.get(key)?.revision ?? 0) !== revision))
          return false;
      } while (!(await this.publish('manifest', this.applied + 1, manifest)));
      // The number may have been free only because a snapshot had replaced it. Reading the ledger again will tell.
      if ((await this.latest('snapshot')) > this.applied)
        throw new DataxError('IO', `another process compacted ${this.folder} during a commit`, {
          transient: true,
        });
      await this.apply(manifest);
      if (this.applied % MANIFESTS_PER_SNAPSHOT === 0) await this.compact();
      return true;
    });
  }

  private inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.queue.then(work);
    this.queue = result.catch(() => {});
    return result;
  }

  private whenCurrent<T>(look: () => T): Promise<T> {
    return this.inTurn(() => this.catchUp().then(look));
  }

  private async catchUp(): Promise<void> {
    for (;;) {
      const newest = await this.latest('manifest');
      const manifests: Manifest[] = [];
      for (let number = this.applied + 1; number <= newest; number++) {
        const manifest = await this.read<Manifest>('manifest', number);
        if (!manifest) break;
        manifests.push(manifest);
      }
      // Only after reading is it certain that these were not made under numbers that a snapshot had freed.
      const snapshot = await this.latest('snapshot');
      if (snapshot > this.applied) await this.restore(snapshot);
      else {
        for (const manifest of manifests) await this.apply(manifest);
        if (this.applied >= newest) return;
        throw this.damaged(this.pathOf('manifest', this.applied + 1), 'is missing');
      }
    }
  }

  private async restore(number: number): Promise<void> {
    const snapshot = await this.read<{ entries: LedgerEntry[] }>('snapshot', number);
    if (!snapshot) return;
    this.entries = new Map(snapshot.entries.map((entry) => [entry.key, entry]));
    this.applied = number;
  }

  private async apply({ changes, moves }: Manifest): Promise<void> {
    // Until it is opened, a ledger changes nothing.
    for (const move of this.opening ? moves : []) {
      const [from, to] = move.map((path) => join(this.folder, path));
      if (await this.storage.rename(from, to)) await this.storage.syncFolder(dirname(to));
    }
    for (const { key, revision, value, finishedAt } of changes) {
      if (value === undefined) this.entries.delete(key);
      else this.entries.set(key, { key, revision: revision + 1, value, finishedAt });
    }
    this.applied++;
  }

  private async compact(): Promise<void> {
    await this.publish('snapshot', this.applied, { entries: [...this.entries.values()] });
    for (const kind of ['manifest', 'snapshot'] as const) {
      for (const number of await this.numbers(kind))
        if (number < this.applied) await this.storage.remove(this.pathOf(kind, number));
    }
  }

  private async publish(kind: Kind, number: number, content: object): Promise<boolean> {
    const staged = this.stagingPath();
    const file = await this.storage.create(staged);
    try {
      await file.write(Buffer.from(seal(content)));
      await file.close();
      if (!(await this.storage.renameExclusively(staged, this.pathOf(kind, number)))) return false;
      await this.storage.syncFolder(this.folder);
      return true;
    } finally {
      await Promise.allSettled([file.abort(), this.storage.remove(staged)]);
    }
  }

  private async read<T>(kind: Kind, number: number): Promise<T | undefined> {
    const path = this.pathOf(kind, number);
    const text = await this.storage.readText(path);
    if (text === undefined) return undefined;
    const [content] = unseal<T>(text, path);
    if (content) return content;
    throw this.damaged(path, 'is damaged');
  }

  private async abandonedFiles(): Promise<string[]> {
    const isAbandoned = (name: string, modifiedMs: number): boolean =>
      name.startsWith(STAGED) &&
      (hasDied(name.slice(STAGED.length)) || Date.now() - modifiedMs > ABANDONED_AFTER_MS);
    return (await this.storage.list(this.folder))
      .filter(({ path, modifiedMs }) => isAbandoned(relative(this.folder, path), modifiedMs))
      .map(({ path }) => path);
  }

  private async numbers(kind: Kind): Promise<number[]> {
    const names = await this.storage.names(this.folder);
    return names.filter((name) => /^\d+\.(\w+)$/.exec(name)?.[1] === kind).map((name) => parseInt(name));
  }

  private async latest(kind: Kind): Promise<number> {
    return Math.max(0, ...(await this.numbers(kind)));
  }

  private pathOf(kind: Kind, number: number): string {
    return join(this.folder, `${String(number).padStart(12, '0')}.${kind}`);
  }

  private damaged(path: string, how: string): DataxError {
    const advice = `Restore it, or remove ${this.folder} to forget what this job has loaded`;
    return new DataxError('STATE', `${path} ${how}, so it is not known which rows were written. ${advice}`);
  }
}
