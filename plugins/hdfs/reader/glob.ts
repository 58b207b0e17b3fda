// Hadoop's globs. As in DataX, a path is one only if it has `*` or `?`.

import { posix } from 'node:path';
import { DataxError, type Entry, type Storage } from 'datax-ts/plugin';
import { byPath, type NameFilter } from 'datax-ts/files';

const GLOB_SIGN = /[*?[{\\]/;

/** The folder that a glob starts from. */
export function rootOf(glob: string): string {
  return posix.dirname(glob.slice(0, glob.search(GLOB_SIGN) + 1));
}

/** What a glob matches, in order. It lists only the folders that the glob leads through. */
export async function expandGlob(storage: Storage, glob: string, names: NameFilter): Promise<Entry[]> {
  const matches: Entry[][] = [];
  for (const plain of withoutBraces(glob)) {
    const start = rootOf(`${plain}*`);
    const root = await storage.stat(start);
    let found = root ? [root] : [];
    for (const segment of posix.relative(start, plain).split('/')) {
      const pattern = patternOf(segment, glob);
      const children: Entry[][] = [];
      for (const { path, kind } of found) if (kind === 'folder') children.push(await storage.list(path));
      // A link that is not followed may have been meant to lead on.
      matches.push(found.filter(({ kind }) => kind === 'other'));
      found = children
        .flat()
        .filter((child) => pattern.test(posix.basename(child.path)) && names.admits(child, segment));
    }
    matches.push(found);
  }
  return matches.flat().sort(byPath);
}

/** An alternative may hold a slash, so they are spelled out first. */
function withoutBraces(glob: string): string[] {
  const [, before, choices, after] = /^(.*?)(?<!\\)\{([^{}]*)\}(.*)$/s.exec(glob) ?? [];
  if (choices === undefined) return [glob];
  return [...new Set(choices.split(',').flatMap((choice) => withoutBraces(before + choice + after)))];
}

function patternOf(segment: string, glob: string): RegExp {
  const source = segment.replace(/\\.|\[[^\]]+\]|\*+|[\\^$.+?()[\]{}|]/gsu, (sign) => {
    if (sign[0] === '*') return '.*';
    if (sign === '?') return '.';
    if (sign[0] === '[' && sign.length > 1) return sign.replace(/^\[!/, '[^');
    return `\\u{${sign.codePointAt(sign.length > 1 ? 1 : 0)?.toString(16)}}`;
  });
  try {
    return new RegExp(`^${source}$`, 'su');
  } catch {
    throw new DataxError('CONFIG', `path ${glob} has brackets that are not a set of characters`);
  }
}
