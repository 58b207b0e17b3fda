// The pages become lines of JSON, which the file kit reads as it would a file: with its types, casts and dirty rows.

import {
  DataxError,
  defineReader,
  type Batch,
  type Entry,
  type Json,
  type Split,
  type Storage,
  type TaskContext,
} from 'datax-ts/plugin';
import {
  fileReader,
  selectItems,
  UNKNOWN_SIZE,
  type FilePosition,
  type FileSplit,
  type ItemSelection,
  type ReadOptions,
} from 'datax-ts/files';
import { Api } from './api.js';
import type { Options } from './options.js';
import { Pages } from './pages.js';
import { Paging, type PagePlace } from './paging.js';

const ONE_TASK = { channels: 1, tablesApart: false, keepOrder: true, upserts: false, resumable: true };

/** The page to go on from, or none after the last, and how far its lines were read. It is part of the stored format. */
type Position = { page?: PagePlace; within?: FilePosition };

export default defineReader<Options, Split>(async (context) => {
  const { options } = context;
  // It could otherwise read what only this machine may ask for, such as a cloud's credentials.
  if (context.isTrusted === false)
    throw new DataxError(
      'CONFIG',
      'a job from a URL may not use httpreader. If you trust it, add --trust-url',
    );
  const selection = selectItems({ ...options, hasPaths: true });
  const paging = new Paging(options, selection);
  const api = new Api(context);
  const source = { context, api, paging, selection };
  const path = api.url.origin + api.url.pathname;

  /** The group that the file kit reads. */
  let current = new Pages(source, paging.first());
  /** The check has taken the first group, and no task has read it yet. */
  let isFirstUnread = false;
  let checking: ReturnType<typeof check> | undefined;
  const entry = (size: number): Entry => ({ path, kind: 'file', size, modifiedMs: 0, version: 'pages' });
  const firstEntry = (): Entry => entry(current.next ? UNKNOWN_SIZE : current.lines.length);
  const storage: Storage = {
    ...context.storage,
    stat: () => Promise.resolve(firstEntry()),
    isBeingWritten: () => Promise.resolve(false),
    read: (_, start, end) => current.lines.read(start, end),
  };
  const files = await fileReader(
    storage,
    [path],
    { ...context, options: readOptionsOf(options, selection) },
    {
      option: 'url',
      filesAt: () => Promise.resolve([firstEntry()]),
      hasDataAround: () => Promise.resolve(false),
    },
  );

  async function check(): Promise<Awaited<ReturnType<NonNullable<typeof files.check>>>> {
    await current.takeFirst(context.signal);
    isFirstUnread = true;
    return (await files.check?.(ONE_TASK)) ?? [];
  }

  /** A small group has a position only at its end, so that a resumed run need not find the same pages again. */
  async function* readGroup(split: Split, task: TaskContext, within?: FilePosition): AsyncIterable<Batch> {
    const { start, next, rows, lines } = current;
    const { maxRows = Infinity } = task.checkpoint ?? {};
    const name = start.pages > 0 ? `${path} from page ${start.pages + 1}` : path;
    const group: FileSplit = {
      ...split,
      files: [{ path, name, size: lines.length, modifiedMs: 0, version: 'pages' }],
    };
    const isSmall = rows <= maxRows && lines.isInMemory;
    for await (const batch of files.read(group, { ...task, checkpoint: { from: within, maxRows } })) {
      const own = batch.position as FilePosition;
      const position =
        own.offset >= lines.length ? { page: next } : isSmall ? undefined : { page: start, within: own };
      yield batch.withPosition(task.checkpoint && position);
    }
  }

  return {
    staysOnThread: true,
    place: () => ({ servers: [api.url.host], names: [api.url.pathname] }),
    selectsStar: selection.columns === undefined,
    check: () => (checking ??= check()),
    inferTypes: async (needs) => files.inferTypes?.(needs),
    unreadColumns: () => files.unreadColumns?.() ?? [],
    async *splits() {
      await (checking ??= check());
      // Whoever has not asked for types still needs one order of the keys for all pages.
      await files.inferTypes?.({ channels: 1 });
      for await (const split of (await files.splits?.(1, ONE_TASK)) ?? []) {
        // As for a resumed file, the types are checked against each row, since the task may meet others than the check.
        const checked = await files.resumeSplit?.(split, { done: false });
        yield { ...checked, estimatedRows: current.next ? undefined : current.rows };
      }
    },
    async *read(split, task) {
      const { signal } = task;
      const from = task.checkpoint?.from as Position | undefined;
      const maxRows = task.checkpoint?.maxRows ?? Infinity;
      if (from && !from.page) return;
      const hasFirst = isFirstUnread && !from;
      isFirstUnread = false;
      if (!hasFirst) {
        current.lines.truncate(0);
        current = new Pages(source, from?.page ?? paging.first());
        if (from?.page) await current.takeNext(from.page, signal, maxRows, from.within?.offset);
        else await current.takeFirst(signal);
      }
      for (let within = from?.within; ; within = undefined) {
        if (current.rows > 0 || within) yield* readGroup(split, task, within);
        if (!current.next) return;
        await current.takeNext(current.next, signal, maxRows);
      }
    },
    destroy() {
      api.close();
      current.lines.truncate(0);
    },
  };
});

function readOptionsOf(
  { column, columnTypes, maxRecordBytes }: Options,
  selection: ItemSelection,
): ReadOptions {
  const common = {
    fileFormat: 'jsonl',
    encoding: 'UTF-8',
    decodeErrorPolicy: 'fail',
    skipLines: 0,
    hivePartitioning: false,
    maxRecordBytes,
    columnTypes,
  } as const;
  if (column === 'auto') return { ...common, column };
  if (column.every((entry) => entry === '*'))
    return { ...common, column: 'auto', columnTypes: { '*': 'string', ...columnTypes } };
  // A single group may lack any key. `Pages` sees to it that some page has each.
  const optional = (entry: Json): Json =>
    typeof entry === 'object' && entry && !Array.isArray(entry) ? { ...entry, optional: true } : entry;
  return { ...common, column: (selection.column as Json[]).map(optional) };
}
