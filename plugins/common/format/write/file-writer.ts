import { randomUUID } from 'node:crypto';
import { basename } from 'node:path';
import { DataxError, type Writer } from 'datax-ts/plugin';
import { Staging } from '../../storage/staging.js';
import type { ByteSink, Entry, Storage } from '../../storage/storage.js';
import { compressionOf } from '../compression/codecs.js';
import { pack } from '../compression/pack.js';
import type { WriteContext } from './options.js';
import { RowWriter } from './row-writer.js';

/** Where a task writes. A part is only rows: `post` joins the parts under one header, and compresses them. */
export type FileTarget = { path: string; isPart: boolean };

/** Writes files out of sight in `folder`, and moves them into view once every task has succeeded. */
export async function fileWriter(
  storage: Storage,
  folder: string,
  context: WriteContext & { signal: AbortSignal },
): Promise<Writer<FileTarget>> {
  const { fileName, suffix, singleFile, writeMode, compress } = context.options;
  const singleName = fileName + suffix;
  if (/[/\0]/.test(singleName) || /^\.\.?$/.test(singleName))
    throw new DataxError('CONFIG', `fileName and suffix must not name a folder, as "${singleName}" does`);
  if (singleFile && writeMode === 'append')
    throw new DataxError(
      'CONFIG',
      'singleFile needs the writeMode truncate or nonConflict: append adds files',
    );
  const compression = compressionOf(singleFile ? singleName : `name${suffix}`, compress);
  const rows = await RowWriter.create(context);
  // Only the job's own thread ever creates this folder.
  const staging = new Staging(storage, folder);
  let names: string[] = [];
  let parts: string[] = [];

  async function earlierOutput(): Promise<Entry[]> {
    const entry = await storage.stat(folder);
    if (entry && entry.kind !== 'folder')
      throw new DataxError('IO', `path ${folder} is a file, not a folder`);
    const isOurs = ({ path, kind }: Entry): boolean =>
      (kind === 'file' && basename(path).startsWith(`${fileName}__`)) ||
      (singleFile && basename(path) === singleName);
    const earlier = entry ? (await storage.list(folder)).filter(isOurs) : [];
    const inTheWay = earlier.find(({ kind }) => kind !== 'file');
    if (inTheWay) throw new DataxError('IO', `${inTheWay.path} exists and is not a file`);
    if (writeMode === 'nonConflict' && earlier.length > 0)
      throw new DataxError('IO', `${earlier[0].path} exists, and writeMode is nonConflict`);
    return earlier;
  }

  async function create({ path, isPart }: FileTarget): Promise<ByteSink> {
    // A task that is tried again starts its file again.
    await storage.remove(path);
    const file = await storage.create(path);
    if (isPart) return file;
    const sink = pack(file, compression, basename(path));
    await orAbort(sink, () => sink.write(rows.head));
    return sink;
  }

  async function joinParts(): Promise<void> {
    const sink = await create({ path: staging.pathOf(singleName), isPart: false });
    await orAbort(sink, async () => {
      for (const path of parts) {
        const part = await storage.stat(path);
        if (!part) throw new DataxError('IO', `${path} was removed while the job ran`);
        for await (const chunk of storage.read(path, 0, part.size)) {
          context.signal.throwIfAborted();
          await sink.write(chunk);
        }
        await storage.remove(path);
      }
      await sink.close();
    });
  }

  return {
    stages: true,
    async check(schemas) {
      for (const schema of schemas) rows.plan(schema);
      await earlierOutput();
    },
    async prepare() {
      await staging.create();
      await staging.clearAbandoned(context.log);
    },
    repeatable: () => true,
    targets(count) {
      const unique = Array.from(
        { length: count },
        () => `${fileName}__${randomUUID().replaceAll('-', '_')}${suffix}`,
      );
      const isPart = singleFile && count > 1;
      names = singleFile ? [singleName] : unique;
      parts = isPart ? unique.map((name) => staging.pathOf(name)) : [];
      return (isPart ? unique : names).map((name) => ({ path: staging.pathOf(name), isPart }));
    },
    open: async (task, target) => rows.writeTo(await create(target), task),
    async post() {
      if (parts.length > 0) await joinParts();
      const earlier = await earlierOutput();
      context.signal.throwIfAborted();
      await staging.publish(names);
      if (writeMode !== 'truncate') return;
      for (const { path } of earlier) if (basename(path) !== singleName) await storage.remove(path);
    },
    destroy: () => staging.remove(),
  };
}

async function orAbort(sink: ByteSink, work: () => Promise<void>): Promise<void> {
  try {
    await work();
  } catch (error) {
    await Promise.allSettled([sink.abort()]);
    throw error;
  }
}
