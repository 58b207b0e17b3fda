import { DataxError } from '../../../plugin/index.js';
import type { SourceFile } from './row-files.js';

/** Refuses a name in `column` that no line of any file has, since a misspelt one would load as NULL throughout. */
export async function requireKeys(
  files: SourceFile[],
  unmetAfter: (file: SourceFile) => Promise<string[] | undefined> | undefined,
): Promise<void> {
  let unmet: string[] | undefined;
  for (const file of files) {
    unmet = (await unmetAfter(file)) ?? unmet;
    if (unmet?.length === 0) return;
  }
  if (!unmet) return;
  const [{ path, name = path }] = files;
  const where = files.length > 1 ? `${name} or the ${files.length - 1} other file(s)` : name;
  throw new DataxError('SCHEMA', `no line of ${where} has ${lackingKeys(unmet)}`);
}

/** The end of a refusal: the keys, and the remedy. */
export function lackingKeys(names: string[]): string {
  const keys = names.map((key) => JSON.stringify(key)).join(' or ');
  const advice =
    'Correct the name in "column", or add "optional": true to its entry if it may be NULL throughout';
  return `the key ${keys}. ${advice}`;
}
