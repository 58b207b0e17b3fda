import { DataxError, type Logger, type Schema } from '../../../plugin/index.js';
import { formatOf } from '../file-names.js';
import { looseName } from './column-specs.js';
import type { ReadOptions } from './options.js';

export interface Header {
  schema: Schema;
  file: string;
}

/** Writers take columns by position, so under other names the values may land in the wrong ones. */
export function checkNames(
  { schema, file }: Header,
  first: Header,
  {
    options,
    log,
  }: { options: Pick<ReadOptions, 'fileFormat' | 'fieldDelimiter' | 'column' | 'skipHeader'>; log: Logger },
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
  const takesAll = options.column?.every((entry) => entry === '*') ?? true;
  const fileFormat = formatOf(file, options);
  const hasNames = options.skipHeader || !['csv', 'text'].includes(fileFormat);
  if (fileFormat === 'jsonl') throw new DataxError('SCHEMA', `${problem}. ${advice}`);
  if (takesAll && hasNames)
    throw new DataxError('SCHEMA', `${problem}. ${advice}, or by "index" if the names do not matter`);
  log.warn(`${problem}. They are matched by position.`);
}
