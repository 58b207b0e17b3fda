import { DataxError, type ByteSink, type Chunks, type Entry } from 'datax-ts/plugin';
import { readResuming, OWNER_WRITES, settingMode, withRetries, type Retrying } from 'datax-ts/files';
import { FileSystemDriver } from '../driver.js';
import { Client, type Call } from './client.js';
import { entryOf, listFolder, undescribed, type FileStatus } from './listing.js';
import type { HdfsOptions } from '../options.js';
import { foundFile, Refusal, unlessMissing } from '../refusal.js';
import { Upload } from './upload.js';

type Outcome = { boolean?: boolean };

/** HDFS, through WebHDFS or HttpFS. After a lost reply, what became of the files says whether a change was made. */
export class WebDriver extends FileSystemDriver {
  private readonly client: Client;

  constructor(address: string, options: HdfsOptions, context: Retrying) {
    super();
    this.client = new Client(address, options, context);
  }

  async stat(path: string): Promise<Entry | undefined> {
    const status = await this.statusOf(path);
    return status && entryOf(path, status);
  }

  list(folder: string): Promise<Entry[]> {
    return listFolder(this.client, folder);
  }

  async isBeingWritten(path: string): Promise<boolean> {
    const call: Call = {
      method: 'GET',
      op: 'GET_BLOCK_LOCATIONS',
      path,
      query: { offset: '0', length: '1' },
    };
    try {
      return (
        (await this.ask<{ LocatedBlocks?: { isUnderConstruction: boolean } }>(call)).LocatedBlocks
          ?.isUnderConstruction === true
      );
    } catch (error) {
      if (error instanceof Refusal && (error.isMissing || error.isUnknownOperation)) return false;
      throw error;
    }
  }

  read(path: string, start: number, end: number): Chunks {
    let attempts = 0;
    return readResuming(this.client.retrying, { path, start, end }, (from) =>
      this.readOnce(path, from, end, attempts++ > 0),
    );
  }

  readText(path: string): Promise<string | undefined> {
    const call: Call = { method: 'GET', op: 'OPEN', path };
    return unlessMissing(this.retried(async () => (await this.client.download(call)).text()));
  }

  /** The empty file brings out a refusal at once, and makes the name ours. */
  async create(path: string, like?: string): Promise<ByteSink> {
    const permission = like && (await this.statusOf(like))?.permission;
    const writable = permission && (parseInt(permission, 8) | OWNER_WRITES).toString(8);
    const settings = writable ? { permission: writable, unmaskedpermission: writable } : undefined;
    if (!(await this.createWith(path, '', settings))) throw new DataxError('IO', `${path} exists`);
    const upload = new Upload(
      this.client,
      path,
      async () => (await this.stat(path))?.size,
      undefined,
      settings,
    );
    if (!permission) return upload;
    return settingMode(upload, () =>
      this.ask({ method: 'PUT', op: 'SETPERMISSION', path, query: { permission } }),
    );
  }

  /** With three replicas, appending fails on a cluster that has no spare DataNode. */
  createText(path: string, text: string): Promise<boolean> {
    return this.createWith(path, text, { replication: '2' });
  }

  async makeFolder(path: string): Promise<void> {
    await this.ask({ method: 'PUT', op: 'MKDIRS', path, query: this.client.settings.folder });
  }

  async remove(path: string): Promise<void> {
    await unlessMissing(this.ask({ method: 'DELETE', op: 'DELETE', path, query: { recursive: 'true' } }));
  }

  destroy(): Promise<void> {
    return this.client.close();
  }

  private async statusOf(path: string): Promise<FileStatus | undefined> {
    const call: Call = { method: 'GET', op: 'GETFILESTATUS', path };
    const answer = await unlessMissing(this.ask<{ FileStatus?: FileStatus } | null>(call));
    return answer === undefined ? undefined : (answer?.FileStatus ?? undescribed(path));
  }

  private async *readOnce(path: string, from: number, end: number, isAgain: boolean): Chunks {
    if (isAgain && ((await this.stat(path))?.size ?? end) < end)
      throw new DataxError('IO', `${path} became shorter while the job ran`);
    const query = { offset: String(from), length: String(end - from) };
    yield* (await this.client.download({ method: 'GET', op: 'OPEN', path, query })).chunks();
  }

  private createWith(path: string, text: string, own?: Call['query']): Promise<boolean> {
    const query = { ...this.client.settings.file, ...own, overwrite: 'false' };
    return this.retried(async (isAgain) => {
      try {
        await this.send({ method: 'PUT', op: 'CREATE', path, query }, text);
        return true;
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        // It was removed before it had its text.
        if (error.isGone) return false;
        // HttpFS passes on only some of the names of the NameNode's refusals.
        const isTaken = error.isTaken || (error.transient && (await this.stat(path)));
        if (!isTaken) throw error;
        return isAgain && (await this.readText(path)) === text;
      }
    });
  }

  /** After a lost reply the text may be there twice. */
  protected append(path: string, text: string): Promise<boolean> {
    return foundFile(this.retried(() => this.send({ method: 'POST', op: 'APPEND', path }, text)));
  }

  protected move(from: string, to: string, overwrites: boolean): Promise<boolean> {
    const renameoptions = overwrites ? 'OVERWRITE' : 'NONE';
    const call: Call = { method: 'PUT', op: 'RENAME', path: from, query: { destination: to, renameoptions } };
    return this.retried(async (isAgain) => {
      const { boolean: isMoved = true } = await this.client.ask<Outcome>(call).catch((error: unknown) => {
        if (error instanceof Refusal && (error.isMissing || error.isTaken)) return { boolean: false };
        throw error;
      });
      return isMoved || (isAgain && !(await this.stat(from)) && (await this.stat(to)) !== undefined);
    });
  }

  private async send(call: Call, text: string): Promise<void> {
    await this.client.finishUpload(await this.client.upload(call), Buffer.from(text));
  }

  private ask<T>(call: Call): Promise<T> {
    return this.retried(() => this.client.ask<T>(call));
  }

  private retried<T>(work: (isAgain: boolean) => Promise<T>): Promise<T> {
    return withRetries(this.client.retrying, work);
  }
}
