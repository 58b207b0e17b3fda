import { messageOf, type Checkpoint, type Source } from 'datax-ts/plugin';
import { badFiles } from './bad-files.js';
import { sourceOf, type SpoolParts } from './claimed-file.js';
import type { FileCheckpoint } from './file-split.js';
import type { Listing } from './listing.js';
import type { Queue } from './queue.js';
import type { SpoolFile } from './spool.js';

type Status = ReturnType<NonNullable<Source['status']>>;

const MOST_OPENED = 100;

const count = (number: number): string => number.toLocaleString('en');

/** The spool's files and their owners, for `datax status`. */
export async function spoolStatus(
  parts: SpoolParts,
  queue: Queue,
  listing: Listing,
  history: () => Promise<Checkpoint[]>,
): Status {
  const { spool, locks, keeper } = parts;
  const { clocksInSync, readySuffix } = spool.options;
  await spool.assertExists();
  if (!clocksInSync) await spool.probe();
  const files = await queue.unfinished();
  const held = await locks.all();
  const waiting: string[] = [];
  const inProgress: string[] = [];
  for (const { name, isLeftover } of files) {
    const { last, silentMs = 0, isStale = true } = held.get(locks.pathOf(name)) ?? {};
    // A lock is the leftover's, not that of a new file with the same name.
    held.delete(locks.pathOf(name));
    if (!last && !isLeftover) waiting.push(name);
    else if (!last || last.isFree) inProgress.push(`${name}  no owner; the next run goes on with it`);
    else if (last.binding) inProgress.push(`${name}  held by the file channel ${last.binding.channel}`);
    else {
      const { rows = 0, fraction = rows === 0 ? 0 : undefined } = last;
      const percent = fraction === undefined ? '' : `${Math.floor(fraction * 100)}%, `;
      const heartbeat = `last heartbeat ${Math.max(0, Math.round(silentMs / 1000))} s ago`;
      const takeover = isStale ? '; the next run takes it over' : '';
      inProgress.push(
        `${name}  ${percent}${count(rows)} row(s) committed, ${last.process}, ${heartbeat}${takeover}`,
      );
    }
  }
  const ready = new Set(files.map(({ path }) => path));
  for (const { name, path } of readySuffix ? await queue.unfinished(true) : [])
    if (!ready.has(path)) waiting.push(`${name}  has no ${readySuffix} marker`);
  // Only the ledger knows of finished files that leave no trace.
  const inLedger = async (): Promise<number> =>
    (await history()).reduce((sum, { delivered }: FileCheckpoint) => sum + (delivered?.length ?? 0), 0);
  const loaded = await keeper.countLoaded();
  const done =
    loaded === undefined
      ? await inLedger().then(count, (error) => `not known (${messageOf(error)})`)
      : count(loaded);
  const leftOut = [
    { title: 'Not matching includePattern', items: await listing.unmatched() },
    { title: 'Columns not read', items: await unreadColumns(parts, files, history) },
  ];
  return [
    { title: 'Waiting', items: waiting },
    { title: 'In progress', items: inProgress },
    `Done: ${done}`,
    { title: 'Bad', items: await badFiles(spool) },
    ...leftOut.filter(({ items }) => items.length > 0),
  ];
}

/** A line for each column that loaded or waiting files have and the job does not read. */
async function unreadColumns(
  { spool, texts }: SpoolParts,
  waiting: SpoolFile[],
  history: () => Promise<FileCheckpoint[]>,
): Promise<string[]> {
  const { column } = spool.options;
  if (!Array.isArray(column) || column.every((entry) => entry === '*')) return [];
  // The rest of the status is of use while the target is down, or a file is bad.
  const loaded = await history().catch(() => []);
  const files = loaded.map(({ label, unread }) => ({ name: label, unread }));
  for (const file of waiting.slice(-MOST_OPENED)) {
    const source = sourceOf(spool, file);
    await texts.schemaOf(source).catch(() => undefined);
    files.push({ name: file.name, unread: spool.unread.take(source.name ?? source.path) });
  }
  const filesWith = new Map<string, { count: number; example: string }>();
  for (const { name: example, unread = [] } of files)
    for (const name of unread) filesWith.set(name, { count: (filesWith.get(name)?.count ?? 0) + 1, example });
  return [...filesWith].map(
    ([name, seen]) => `${name}  in ${count(seen.count)} file(s), such as ${seen.example}`,
  );
}
