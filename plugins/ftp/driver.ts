import { posix } from 'node:path';
import { DataxError, type ByteSink, type Chunks, type Entry, type StorageDriver } from 'datax-ts/plugin';
import { gathered, readResuming, OWNER_WRITES, settingMode, type Retrying } from 'datax-ts/files';
import { childrenOf, entryOf } from './listing.js';
import { refuseContradictions, type FtpOptions } from './options.js';
import { aloneIn, hiddenBeside, renameIfFree, renameOver } from './renaming.js';
import { Missing, Refusal, unlessRefused, type Session } from './session.js';
import { Sessions } from './sessions.js';
import { Upload } from './upload.js';

const CHUNK_BYTES = 1 << 20;
// A rival may make or remove a file between two of our steps.
const RACE_ATTEMPTS = 5;

/** Files on an FTP, FTPS or SFTP server. */
export class FtpDriver implements StorageDriver {
  readonly lacksExclusiveCreate: boolean;
  readonly usesStateFolder: boolean;
  /** Two logins often see different files under one path. */
  readonly server: string;
  private readonly sessions: Sessions;

  constructor(
    options: FtpOptions,
    private readonly context: Retrying,
  ) {
    refuseContradictions(options);
    this.lacksExclusiveCreate = this.usesStateFolder = options.protocol !== 'sftp';
    this.server = `the login ${options.username}`;
    this.sessions = new Sessions(options, context);
  }

  async stat(path: string): Promise<Entry | undefined> {
    const facts = await this.sessions.run('look at', path, (session) => session.stat(path));
    return facts && { path, ...facts };
  }

  list(folder: string): Promise<Entry[]> {
    return this.sessions.run('list', folder, async (session) => {
      const entries = [];
      for (const child of await childrenOf(session, folder))
        entries.push(await entryOf(session, child, this.context.log));
      return entries.filter((entry) => entry !== undefined);
    });
  }

  names(folder: string): Promise<string[]> {
    return this.sessions.run('list', folder, async (session) => {
      const children = await unlessMissing(session, folder, childrenOf(session, folder));
      return children?.map(({ name }) => name) ?? [];
    });
  }

  read(path: string, start: number, end: number): Chunks {
    // With a byte to spare, a small file's transfer is over before its reader can leave, and the connection is kept.
    return readResuming(this.context, { path: this.sessions.nameOf(path), start, end }, (from) =>
      gathered(this.download(path, from, end), Math.min(CHUNK_BYTES, end - from + 1)),
    );
  }

  readText(path: string): Promise<string | undefined> {
    return this.sessions.run('read', path, (session) => textAt(session, path));
  }

  async create(path: string, like?: string): Promise<ByteSink> {
    if (await this.stat(path)) throw new DataxError('IO', `${this.sessions.nameOf(path)} exists`);
    const mode = like === undefined ? undefined : await this.modeOf(like);
    if (mode === undefined) return new Upload(this.sessions, path);
    if (this.lacksExclusiveCreate) await this.put(path, '');
    else
      await this.sessions.run('create', path, async (session, isAgain) => {
        if (!isAgain || !(await session.stat(path)))
          await session.writeSmall?.(path, Buffer.alloc(0), 'create', mode | OWNER_WRITES);
      });
    await this.setMode(path, mode | OWNER_WRITES);
    return settingMode(new Upload(this.sessions, path), () => this.setMode(path, mode));
  }

  async createText(path: string, text: string): Promise<boolean> {
    if (this.lacksExclusiveCreate) {
      return this.aloneBeside(path, async () => {
        if (await this.stat(path)) return false;
        await this.put(path, text);
        return true;
      });
    }
    return this.sessions.run('create', path, async (session, isAgain) => {
      const isNew = await despiteRivals(async () => {
        if (await session.stat(path)) return false;
        await session.writeSmall?.(path, Buffer.from(text), 'create');
        return true;
      });
      return isNew || (isAgain && (await textAt(session, path)) === text);
    });
  }

  async appendText(path: string, text: string): Promise<boolean> {
    if (!this.lacksExclusiveCreate) {
      return this.sessions.run('append to', path, (session) =>
        despiteRivals(async () => {
          const appending = session.writeSmall?.(path, Buffer.from(text), 'append').then(() => true);
          return (appending && (await unlessMissing(session, path, appending))) ?? false;
        }),
      );
    }
    // Many servers refuse APPE.
    const old = await this.readText(path);
    if (old === undefined) return false;
    const draft = hiddenBeside(path);
    await this.put(draft, old + text);
    return this.rename(draft, path);
  }

  makeFolder(path: string): Promise<void> {
    return this.sessions.run('make the folder', path, (session) => makeFolder(session, path));
  }

  rename(from: string, to: string): Promise<boolean> {
    return this.sessions.run(`rename ${JSON.stringify(from)} to`, to, (session, isAgain) =>
      renameOver(session, from, to, isAgain),
    );
  }

  renameExclusively(from: string, to: string): Promise<boolean> {
    return this.aloneBeside(to, () =>
      this.sessions.run('create', to, (session, isAgain) => renameIfFree(session, from, to, isAgain)),
    );
  }

  remove(path: string): Promise<void> {
    return this.sessions.run('remove', path, async (session) => {
      try {
        await session.removeFile(path);
      } catch (error) {
        // A second look could find a file that another process has made since.
        if (error instanceof Missing) return;
        if (!(error instanceof Refusal)) throw error;
        const kind = (await session.stat(path))?.kind;
        if (!kind) return;
        if (kind !== 'folder' || (await isLink(session, path))) throw error;
        await unlessMissing(session, path, this.removeFolder(session, path));
      }
    });
  }

  destroy(): void {
    this.sessions.close();
  }

  private async *download(path: string, from: number, end: number): Chunks {
    const session = await this.sessions.take(path);
    try {
      let at = from;
      for await (const piece of session.read(path, from, end)) {
        at += piece.length;
        yield piece;
      }
      if (at < end && ((await session.stat(path))?.size ?? 0) < end)
        throw new DataxError('IO', 'the file became shorter while the job ran');
    } catch (error) {
      if (error instanceof Refusal && path.includes('\ufffd')) error.message += '. Its name is not UTF-8';
      throw this.sessions.failure('read', path, error, session);
    } finally {
      this.sessions.giveBack(session);
    }
  }

  private modeOf(path: string): Promise<number | undefined> {
    return this.sessions.run(
      'look at',
      path,
      async (session) => (await session.stat(path)) && session.modeOf(path),
    );
  }

  /** Many servers let no client set modes. That matters only if the file would be open to more users. */
  private setMode(path: string, mode: number): Promise<void> {
    return this.sessions.run('set the mode of', path, (session) =>
      session.setMode(path, mode).catch(async (error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        if (!(((await session.modeOf(path)) ?? 0) & ~mode & 0o077)) return;
        error.message += `. It would replace a file of mode ${mode.toString(8)} with a more open one. Let this login change modes, or remove that file`;
        throw error;
      }),
    );
  }

  private aloneBeside<T>(path: string, work: () => Promise<T>): Promise<T> {
    return aloneIn(this.sessions.nameOf(posix.dirname(path)), this.context.signal, work);
  }

  private async put(path: string, text: string): Promise<void> {
    const upload = new Upload(this.sessions, path);
    await upload.write(Buffer.from(text));
    await upload.close();
  }

  private async removeFolder(session: Session, folder: string): Promise<void> {
    for (const { path, kind } of await childrenOf(session, folder))
      await unlessMissing(
        session,
        path,
        kind === 'folder' ? this.removeFolder(session, path) : session.removeFile(path),
      );
    await session.removeFolder(folder);
  }
}

/** Undefined if the work is refused and nothing has that path. */
async function unlessMissing<T>(session: Session, path: string, work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof Refusal && !(await session.stat(path))) return undefined;
    throw error;
  }
}

/** For a lock, which a rival may make or remove between the work and a look at it. */
async function despiteRivals<T>(work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof Refusal) || attempt === RACE_ATTEMPTS) throw error;
    }
  }
}

function textAt(session: Session, path: string): Promise<string | undefined> {
  return despiteRivals(() => unlessMissing(session, path, wholeText(session, path)));
}

async function wholeText(session: Session, path: string): Promise<string | undefined> {
  const size = (await session.stat(path))?.size;
  if (!size) return size === 0 ? '' : undefined;
  const pieces = [];
  // It may have been replaced by a longer one since.
  for await (const piece of session.read(path, 0, 2 * size + 4096)) pieces.push(Buffer.from(piece));
  const bytes = Buffer.concat(pieces);
  if (bytes.length >= size) return bytes.toString();
  throw new DataxError('IO', `only ${bytes.length} of its ${size} bytes came`, { transient: true });
}

async function makeFolder(session: Session, path: string): Promise<void> {
  const isThere = async (): Promise<boolean> => (await unlessRefused(session.stat(path)))?.kind === 'folder';
  if (path === '/' || (await isThere())) return;
  await makeFolder(session, posix.dirname(path));
  await session.makeFolder(path).catch(async (error: unknown) => {
    if (!(error instanceof Refusal && (await isThere()))) throw error;
  });
}

async function isLink(session: Session, path: string): Promise<boolean> {
  const { dir, base } = posix.parse(path);
  return (await session.list(dir)).some(({ name, kind }) => name === base && kind === 'link');
}
