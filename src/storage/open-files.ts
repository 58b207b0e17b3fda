import * as fs from 'node:fs';
import { basename } from 'node:path';
import { decodeName, osPath } from './file-names.js';

// A scan of /proc stays valid this long for the files that have not changed since.
const SCAN_LIFE_MS = 10_000;
// A file's times lag behind the clock by up to this much.
const TICK_MS = 10;

interface Scan {
  /** The links in /proc to open files, by their base names, which are the same in every container. */
  links: Map<string, string[]>;
  startedMs: number;
}

let latest: Scan | undefined;

/** Whether a process has the file open for writing. Only Linux tells, and only of the processes that we may look at. */
export function isOpenForWriting(path: string): boolean {
  const file = unlessHidden(() => fs.lstatSync(osPath(path)));
  if (!file) return false;
  if (file.isSymbolicLink())
    return (
      unlessHidden(() => isOpenForWriting(decodeName(fs.realpathSync.native(osPath(path), 'buffer')))) ??
      false
    );
  const now = Date.now();
  // A file that has changed since the scan may have a writer, or a name, that the scan missed.
  if (
    !latest ||
    now > latest.startedMs + SCAN_LIFE_MS ||
    (file.ctimeMs >= latest.startedMs - TICK_MS && file.ctimeMs < now + 1)
  )
    latest = scan();
  return (latest.links.get(basename(path)) ?? []).some((link) =>
    unlessHidden(() => {
      const { dev, ino } = fs.statSync(link);
      // A link has the access mode of its descriptor.
      return dev === file.dev && ino === file.ino && fs.lstatSync(link).mode & fs.constants.S_IWUSR;
    }),
  );
}

function scan(): Scan {
  const startedMs = Date.now();
  const links = new Map<string, string[]>();
  for (const pid of namesIn('/proc').filter((name) => /^\d+$/.test(name))) {
    for (const descriptor of namesIn(`/proc/${pid}/fd`)) {
      const link = `/proc/${pid}/fd/${descriptor}`;
      const target = unlessHidden(() => decodeName(fs.readlinkSync(link, 'buffer')));
      if (!target?.startsWith('/')) continue;
      const name = basename(target);
      if (!links.get(name)?.push(link)) links.set(name, [link]);
    }
  }
  return { links, startedMs };
}

function namesIn(folder: string): string[] {
  return unlessHidden(() => fs.readdirSync(folder)) ?? [];
}

/** Ignores any error, since processes end, close their files, and belong to other users. */
function unlessHidden<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
