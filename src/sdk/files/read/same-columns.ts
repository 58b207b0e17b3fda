// Checks of the columns across all files of a job.

import type { ReadOptions } from '../../plugin/format-options.js';
import type { TextReader } from '../../plugin/format.js';
import { DataxError, type Logger, type Schema } from '../../plugin/index.js';
import { looseName } from './column-specs.js';
import type { SourceFile } from './row-files.js';

/** What names the columns of a schema, for those of text files. */
export const NAMED_BY = new WeakMap<Schema, TextReader['namedBy']>();

/** The columns that a file was found to have. */
export interface Header {
  schema: Schema;
  file: string;
}

/** Refuses a file whose columns have other names than the first file's. Writers take columns by position. */
export function checkNames(
  { schema, file }: Header,
  first: Header,
  { options, log }: { options: Pick<ReadOptions, 'column' | 'skipHeader'>; log: Logger },
): void {
  if (schema === first.schema) return;
  const [expected, found] = [first.schema, schema].map((columns) =>
    columns.map(({ name }) => looseName(name)),
  );
  if (JSON.stringify(expected) === JSON.stringify(found)) return;
  const advice = 'Choose the columns by "name" in "column"';
  const places = new Map(expected.map((name, column) => [name, column]));
  const moved = schema.find((_, column) => (places.get(found[column]) ?? column) !== column);
  if (moved)
    throw new DataxError(
      'SCHEMA',
      `${file} has "${moved.name}" in another place than ${first.file}. ${advice}`,
    );
  const problem = `${file} has the columns (${found.join(', ')}), but ${first.file} has (${expected.join(', ')})`;
  // A job that lists indexes has asked for positions, and so has one whose files have no names to go by.
  const takesAll = !Array.isArray(options.column) || options.column.every((entry) => entry === '*');
  const namedBy = NAMED_BY.get(schema);
  const hasNames = (options.skipHeader ?? options.column === 'auto') || namedBy !== 'header';
  if (namedBy === 'keys') throw new DataxError('SCHEMA', `${problem}. ${advice}`);
  if (takesAll && hasNames)
    throw new DataxError('SCHEMA', `${problem}. ${advice}, or by "index" if the names do not matter`);
  log.warn(`${problem}. They are matched by position.`);
}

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

/** The end of a message about names in `column` that no record has: the keys, and the remedy. */
export function lackingKeys(names: string[]): string {
  const keys = names.map((key) => JSON.stringify(key)).join(' or ');
  const advice =
    'Correct the name in "column", or add "optional": true to its entry if it may be NULL throughout';
  return `the key ${keys}. ${advice}`;
}
