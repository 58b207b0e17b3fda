import type { SessionFacts } from '../../common/mysql/connection.js';
import { quoteName } from '../../common/mysql/syntax.js';
import type { Verb } from '../../common/rdbms/writer/options.js';
import type { RowKey } from '../../common/rdbms/writer/row-key.js';
import type { Frame } from './encoder.js';
import type { TargetTable, WrittenColumn } from './target-table.js';
import { onDuplicate } from './upsert.js';

const VERBS = { insert: 'INSERT', ignore: 'INSERT IGNORE', replace: 'REPLACE', update: 'INSERT' };

export interface Statements {
  insert: Frame;
  /** For one row at a time. It never says IGNORE, so that what is wrong with a row is an error. */
  single: Frame;
  /** With placeholders for so many rows. */
  prepared(rows: number): string;
  /** Absent if rows are updated, which LOAD DATA cannot do. */
  load?: Buffer;
  /** Writes nothing, but needs the same rights as the others. */
  probe: string;
}

export function buildStatements(
  table: TargetTable,
  columns: WrittenColumn[],
  key: RowKey,
  verb: Verb,
  { version, isMariaDb }: SessionFacts,
): Statements {
  const written = columns.map(({ target }) => target);
  const names = written.map(({ name }) => quoteName(name));
  const into = `INTO ${table.name.sql} (${names.join(', ')})`;
  // REPLACE deletes whatever rows are in its way, so it serves only where they can be no other than the row's own.
  const mode = verb === 'replace' && (key.hasRivals || key.loose.length > 0) ? 'update' : verb;
  const upsert = { table, written, key, resetsOthers: verb === 'replace' };
  // MySQL warns about VALUES() from 8.0.20, and MariaDB has nothing else.
  const update =
    !isMariaDb && version >= 80020
      ? ` AS datax_row${onDuplicate(upsert, (name) => `datax_row.${name}`)}`
      : onDuplicate(upsert, (name) => `VALUES(${name})`);
  const tail = mode === 'update' ? `)${update}` : ')';
  const head = `${VERBS[mode]} ${into} VALUES (`;
  const singleHead = `${VERBS[mode === 'ignore' ? 'insert' : mode]} ${into} VALUES (`;
  const frame = (start: string): Frame => ({
    head: Buffer.from(start),
    again: Buffer.from(`${tail};${start}`),
    tail: Buffer.from(tail),
  });
  const placeholders = names.map(() => '?').join();
  const noRows = `SELECT ${names.map(() => 'NULL').join(', ')} FROM DUAL WHERE FALSE`;
  const probeUpdate = mode === 'update' ? onDuplicate(upsert, () => 'NULL') : '';
  return {
    insert: frame(head),
    single: frame(singleHead),
    prepared: (rows) => `${head}${Array<string>(rows).fill(placeholders).join('),(')}${tail}`,
    load: mode === 'update' ? undefined : Buffer.from(loadData(table.name.sql, columns, mode)),
    probe: `${mode === 'replace' ? 'REPLACE' : 'INSERT'} ${into} ${noRows}${probeUpdate}`,
  };
}

function loadData(table: string, columns: WrittenColumn[], mode: Verb): string {
  const fields = columns.map(({ target, binary, index }) =>
    binary ? `@datax_${index}` : quoteName(target.name),
  );
  const decoded = columns
    .filter(({ binary }) => binary)
    .map(({ target, index }) => `${quoteName(target.name)} = UNHEX(@datax_${index})`);
  return [
    `LOAD DATA LOCAL INFILE 'datax-batch'${mode === 'replace' ? ' REPLACE' : ''} INTO TABLE ${table} CHARACTER SET utf8mb4`,
    String.raw`FIELDS TERMINATED BY '\t' ESCAPED BY '\\' LINES TERMINATED BY '\n'`,
    `(${fields.join(', ')})${decoded.length > 0 ? ` SET ${decoded.join(', ')}` : ''}`,
  ].join(' ');
}
