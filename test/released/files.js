// A fixture is one JSON file, so that empty folders, file times and line ends do not depend on Git.

import { isUtf8 } from 'node:buffer';
import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/**
 * A job's identity hashes its absolute paths. On Linux this one names the working directory, so the jobs have the
 * same paths in whichever folder they run.
 */
export const HERE = '/proc/self/cwd';
/** When every file was last changed. The recorded runs take place an hour later. */
export const FILE_TIME = new Date('2025-01-01T00:00:00Z');

export const fixturePath = (name) => join(import.meta.dirname, 'fixtures', `${name}.json`);

/** By path: a file's text or `{ base64 }`, and null for a folder. Links are left out. */
export function packFolder(folder, prefix = '') {
  const entries = readdirSync(join(folder, prefix), { withFileTypes: true }).flatMap((entry) => {
    const path = join(prefix, entry.name);
    if (entry.isDirectory()) return [[path, null], ...Object.entries(packFolder(folder, path))];
    if (!entry.isFile()) return [];
    const bytes = readFileSync(join(folder, path));
    return [
      [path, isUtf8(bytes) && !bytes.includes(0) ? String(bytes) : { base64: bytes.toString('base64') }],
    ];
  });
  return Object.fromEntries(entries);
}

export function unpackFolder(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(content === null ? path : dirname(path), { recursive: true });
    if (content === null) continue;
    writeFileSync(path, content.base64 ? Buffer.from(content.base64, 'base64') : content);
    utimesSync(path, FILE_TIME, FILE_TIME);
  }
}
