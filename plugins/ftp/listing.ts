import { posix } from 'node:path';
import { DataxError, type Entry, type Logger } from 'datax-ts/plugin';
import { childPath, DANGLING_LINK } from 'datax-ts/files';
import { unlessRefused, type Listed, type Session } from './session.js';

type Child = Listed & { path: string };

/** What a folder has. A name that would lead out of it may be that of a file, so it is not passed over. */
export async function childrenOf(session: Session, folder: string): Promise<Child[]> {
  return (await session.list(folder)).flatMap((listed) => {
    const path = childPath(folder, listed.name);
    if (path) return [{ ...listed, path }];
    if (/^\.\.?$/.test(listed.name)) return [];
    throw new DataxError('IO', `the listing has the impossible name ${JSON.stringify(listed.name)}`);
  });
}

/** Asks for what the listing left out. Undefined for a link to a folder that it lies in. */
export async function entryOf(session: Session, child: Child, log: Logger): Promise<Entry | undefined> {
  const { path, kind, size, modifiedMs } = child;
  if (kind !== 'link') {
    const listed = { path, kind, size, modifiedMs: modifiedMs ?? Date.now() };
    if (modifiedMs !== undefined || kind !== 'file' || path.includes('\n')) return listed;
    const facts = await unlessRefused(session.stat(path));
    // A file that we cannot ask about stays, so that reading it fails and it does not go missing.
    return facts ? { path, ...facts } : listed;
  }
  const facts = await session.stat(path);
  if (!facts) return { path, kind: 'other', isLink: true, size: 0, modifiedMs: 0, problem: DANGLING_LINK };
  if (facts.kind !== 'folder' || !(await leadsBack(session, path))) return { path, ...facts, isLink: true };
  log.warn(`Skipped ${path}: it is a link to a folder that it lies in.`);
  return undefined;
}

async function leadsBack(session: Session, link: string): Promise<boolean> {
  const target = posix.join(await session.realPath(link), '/');
  for (let folder = link; folder !== '/';) {
    folder = posix.dirname(folder);
    const real = await unlessRefused(session.realPath(folder));
    if (real !== undefined && posix.join(real, '/').startsWith(target)) return true;
  }
  return false;
}
