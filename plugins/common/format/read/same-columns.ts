import { DataxError, type Logger, type Schema } from 'datax-ts/plugin';
import { isContainer } from '../container-kinds.js';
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
  { options, log }: { options: Pick<ReadOptions, 'fileFormat' | 'column'>; log: Logger },
): void {
  if (schema === first.schema) return;
  const [expected, found] = [first.schema, schema].map((columns) =>
    columns.map(({ name }) => looseName(name)),
  );
  if (JSON.stringify(expected) === JSON.stringify(found)) return;
  const advice = 'Choose the columns by "name" in "column"';
  const moved = schema.find((_, column) => ![column, -1].includes(expected.indexOf(found[column])));
  if (moved)
    throw new DataxError(
      'SCHEMA',
      `${file} has "${moved.name}" in another place than ${first.file}. ${advice}`,
    );
  const problem = `${file} has the columns (${found.join(', ')}), but ${first.file} has (${expected.join(', ')})`;
  // DataX never looks at a header, so its jobs may skip one that differs from file to file.
  const takesAll = options.column?.every((entry) => entry === '*') ?? true;
  if (options.fileFormat === 'jsonl' || (takesAll && isContainer(options.fileFormat)))
    throw new DataxError('SCHEMA', `${problem}. ${advice}`);
  log.warn(`${problem}. They are matched by position.`);
}
