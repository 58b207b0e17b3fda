import type { SessionFacts } from '../../common/mysql/connection.js';
import { quoteName } from '../../common/mysql/syntax.js';
import type { Verb } from '../../common/rdbms/writer/options.js';
import type { Frame } from './encoder.js';
import type { WrittenColumn } from './target-table.js';

const VERBS = { insert: 'INSERT', ignore: 'INSERT IGNORE', replace: 'REPLACE', update: 'INSERT' };

export interface Statements {
  insert: Frame;
  /** For one row at a time. It never says IGNORE, so that what is wrong with a row is an error. */
  single: Frame;
  /** With placeholders for so many rows. */
  prepared(rows: number): string;
  /** Absent for `update`, which LOAD DATA cannot do. */
  load?: Buffer;
  /** Writes nothing, but needs the same rights as the others. */
  probe: string;
}

export function buildStatements(
  table: string,
  columns: WrittenColumn[],
  mode: Verb,
  server: SessionFacts,
): Statements {
  const names = columns.map(({ target }) => quoteName(target.name));
  const into = `INTO ${table} (${names.join(', ')})`;
  const tail = mode === 'update' ? `)${onDuplicate(names, server)}` : ')';
  const head = `${VERBS[mode]} ${into} VALUES (`;
  const singleHead = `${VERBS[mode === 'ignore' ? 'insert' : mode]} ${into} VALUES (`;
  const frame = (start: string): Frame => ({
    head: Buffer.from(start),
    again: Buffer.from(`${tail};${start}`),
    tail: Buffer.from(tail),
  });
  const placeholders = names.map(() => '?').join();
  const noRows = `SELECT ${names.map(() => 'NULL').join(', ')} FROM DUAL WHERE FALSE`;
  const probeUpdate =
    mode === 'update' ? ` ON DUPLICATE KEY UPDATE ${names.map((name) => `${name} = NULL`).join(', ')}` : '';
  return {
    insert: frame(head),
    single: frame(singleHead),
    prepared: (rows) => `${head}${Array<string>(rows).fill(placeholders).join('),(')}${tail}`,
    load: mode === 'update' ? undefined : Buffer.from(loadData(table, columns, mode)),
    probe: `${mode === 'replace' ? 'REPLACE' : 'INSERT'} ${into} ${noRows}${probeUpdate}`,
  };
}

/** MySQL warns about VALUES() from 8.0.20, and MariaDB has nothing else. */
function onDuplicate(names: string[], { version, isMariaDb }: SessionFacts): string {
  const hasRowAlias = !isMariaDb && version >= 80020;
  const assignments = names.map(
    (name) => `${name} = ${hasRowAlias ? `datax_row.${name}` : `VALUES(${name})`}`,
  );
  return `${hasRowAlias ? ' AS datax_row' : ''} ON DUPLICATE KEY UPDATE ${assignments.join(', ')}`;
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
