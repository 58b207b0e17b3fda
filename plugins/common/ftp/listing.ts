import { posix } from 'node:path';
import type { Entry } from 'datax-ts/plugin';
import { childPath } from '../storage/paths.js';
import { unlessRefused, type Listed, type Session } from './session.js';

type Child = Listed & { path: string };
export type Skip = (path: string, reason: string) => void;

/** What a folder has, without names that would lead out of it. */
export async function childrenOf(session: Session, folder: string, skip: Skip): Promise<Child[]> {
  return (await session.list(folder)).flatMap((listed) => {
    const path = childPath(folder, listed.name);
    if (path) return [{ ...listed, path }];
    if (!/^\.\.?$/.test(listed.name))
      skip(`${folder}/${listed.name}`, 'the name would lead out of its folder');
    return [];
  });
}

/** Asks for what the listing left out. Undefined for a link that leads nowhere, or in a circle. */
export async function entryOf(session: Session, child: Child, skip: Skip): Promise<Entry | undefined> {
  const { path, kind, size, modifiedMs } = child;
  if (kind !== 'link') {
    const listed = { path, kind, size, modifiedMs: modifiedMs ?? Date.now() };
    if (modifiedMs !== undefined || kind !== 'file' || path.includes('\n')) return listed;
    const facts = await unlessRefused(session.stat(path));
    // A file that we cannot ask about stays, so that reading it fails and it does not go missing.
    return facts ? { path, ...facts } : listed;
  }
  const facts = await session.stat(path);
  if (facts?.kind !== 'folder' || !(await leadsBack(session, path)))
    return facts && { path, ...facts, isLink: true };
  skip(path, 'it is a link to a folder that it lies in');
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
