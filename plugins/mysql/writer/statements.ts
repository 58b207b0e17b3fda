import type { Frame, RowKey, WriteMode } from 'datax-ts/sql';
import type { SessionFacts } from '../connection.js';
import { quoteName } from '../syntax.js';
import type { TargetTable, WrittenColumn } from './target-table.js';
import { onDuplicate, onDuplicateWithWarning } from './upsert.js';

const VERBS = { insert: 'INSERT', ignore: 'INSERT IGNORE', replace: 'REPLACE', update: 'INSERT' };

export interface Statements {
  insert: Frame;
  /** For one row at a time. It never says IGNORE, so that what is wrong with a row is an error. */
  single: Frame;
  /** INSERT IGNORE, which warns of each bad row and goes on. */
  lenient: Frame;
  /** The lenient statement for one row. With VALUES of one row, MariaDB would take a failed check as an error. */
  lenientRow: Frame;
  /** `lenient` does not write as the job asks, so it serves only to find bad values. */
  isLenientTrial: boolean;
  /** With placeholders for so many rows. */
  prepared(rows: number): string;
  /** An existing row is updated, and not deleted or left alone. */
  updates: boolean;
  /** Absent if rows are updated, which LOAD DATA cannot do. */
  load?: Buffer;
  /** Writes nothing, but needs the same rights as the others. */
  probe: string;
}

export function buildStatements(
  table: TargetTable,
  columns: WrittenColumn[],
  key: RowKey,
  verb: WriteMode['verb'],
  { version, isMariaDb }: SessionFacts,
): Statements {
  const written = columns.map(({ target }) => target);
  const names = written.map(({ name }) => quoteName(name));
  const into = `INTO ${table.name.sql} (${names.join(', ')})`;
  // REPLACE deletes whatever rows are in its way, so it serves only where they can be no other than the row's own.
  const mode = verb === 'replace' && key.needsGuard ? 'update' : verb;
  const upsert = { table, written, key, resetsOthers: verb === 'replace' };
  // MySQL warns about VALUES() from 8.0.20, and MariaDB has nothing else.
  const hasRowAlias = !isMariaDb && version >= 80020;
  const newValue = (name: string): string => (hasRowAlias ? `datax_row.${name}` : `VALUES(${name})`);
  const tailOf = (clause: typeof onDuplicate): string =>
    mode === 'update' ? `)${hasRowAlias ? ' AS datax_row' : ''}${clause(upsert, newValue)}` : ')';
  const tail = tailOf(onDuplicate);
  const head = `${VERBS[mode]} ${into} VALUES (`;
  const singleHead = `${VERBS[mode === 'ignore' ? 'insert' : mode]} ${into} VALUES (`;
  const frame = (start: string, end = tail): Frame => ({
    head: Buffer.from(start),
    again: Buffer.from(`${end};${start}`),
    tail: Buffer.from(end),
  });
  const isPartial = table.columns.some((column) => !column.generated && !written.includes(column));
  // A default cannot be assigned under a condition, so a guarded `replace` of some columns has only a trial too.
  const lenientTail = verb === 'replace' && isPartial ? ')' : tailOf(onDuplicateWithWarning);
  const lenient = frame(`${VERBS.ignore} ${into} VALUES (`, lenientTail);
  const placeholders = names.map(() => '?').join();
  const noRows = `SELECT ${names.map(() => 'NULL').join(', ')} FROM DUAL WHERE FALSE`;
  const probeUpdate = mode === 'update' ? onDuplicate(upsert, () => 'NULL') : '';
  return {
    insert: frame(head),
    single: frame(singleHead),
    lenient,
    lenientRow: isMariaDb ? frame(`${VERBS.ignore} ${into} SELECT `, lenientTail.slice(')'.length)) : lenient,
    isLenientTrial: mode === 'replace' || (verb === 'replace' && isPartial),
    prepared: (rows) => `${head}${Array<string>(rows).fill(placeholders).join('),(')}${tail}`,
    updates: mode === 'update',
    load: mode === 'update' ? undefined : Buffer.from(loadData(table.name.sql, columns, mode)),
    probe: `${mode === 'replace' ? 'REPLACE' : 'INSERT'} ${into} ${noRows}${probeUpdate}`,
  };
}

function loadData(table: string, columns: WrittenColumn[], mode: WriteMode['verb']): string {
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
