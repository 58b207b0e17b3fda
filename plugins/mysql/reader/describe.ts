import type { Column } from 'datax-ts/plugin';
import type { SourceTable, TableName } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Field } from '../driver.js';
import { isGenerated } from '../columns.js';
import { ER, isServerError } from '../errors.js';
import { uniqueKeysOf } from '../indexes.js';
import { syntax } from '../syntax.js';

const PADDINGS: Record<string, Column['padding']> = { char: 'dropped', binary: 'kept' };

export async function listTables(
  connection: Connection,
  { schema }: TableName,
  pattern: RegExp,
): Promise<string[]> {
  const rows = await connection.query(
    `SHOW FULL TABLES${schema === undefined ? '' : ` FROM ${syntax.quoteName(schema)}`}`,
  );
  return rows
    .filter(({ Table_type: type }) => type === 'BASE TABLE' || type === 'SYSTEM VERSIONED')
    .map((row) => Object.values(row)[0] ?? '')
    .filter((name) => pattern.test(name));
}

/** `textIsAsDeclared` is false when the job reads text in another encoding than its columns have. */
export async function describeSource(
  connection: Connection,
  table: string,
  textIsAsDeclared: boolean,
): Promise<SourceTable> {
  const { sql } = syntax.parseTableName(table);
  const rows = await connection.query(`SHOW FULL COLUMNS FROM ${sql}`);
  const marked = rows.filter(({ Key }) => Key === 'PRI').map(({ Field }) => Field);
  const key = (marked.length > 1 && (await uniqueKeysOf(connection, sql)).get('PRIMARY')) || marked;
  const columns = rows.map(({ Field: name, Type: type, Collation: collation, Null, Extra }) => ({
    name: name ?? '',
    nullable: Null === 'YES',
    generated: isGenerated(Extra ?? ''),
    keyIndex: key.includes(name ?? '') ? key.indexOf(name ?? '') : undefined,
    declared: !collation ? (type ?? '') : textIsAsDeclared ? `${type} COLLATE ${collation}` : undefined,
    dialect: connection.dialect,
    padding: PADDINGS[/^\w*/.exec(type ?? '')?.[0] ?? ''],
  }));
  const invisible = rows
    .filter(({ Extra }) => /\bINVISIBLE\b/i.test(Extra ?? ''))
    .map(({ Field }) => Field ?? '');
  return { sql, columns, invisible };
}

/** A query's fields; none for a `CALL`, and `undefined` if the server will not prepare it. */
export async function describeQuery(connection: Connection, sql: string): Promise<Field[] | undefined> {
  try {
    return await connection.describe(sql);
  } catch (error) {
    if (isServerError(error, ER.UNSUPPORTED_PREPARED, ER.UNKNOWN_COMMAND, ER.TOO_MANY_PREPARED))
      return undefined;
    throw error;
  }
}

/** The fields of a select that has no LIMIT. It works behind proxies that prepare nothing. */
export async function fieldsOf(connection: Connection, select: string): Promise<Field[]> {
  let fields: Field[] = [];
  await connection.stream(`${select} LIMIT 0`, false, (described) => {
    fields = described;
    return { onRow() {} };
  });
  return fields;
}

export async function estimateRows(connection: Connection, sql: string): Promise<number | undefined> {
  const steps = await connection.query(`EXPLAIN ${sql}`);
  return steps.every((step) => 'rows' in step)
    ? Math.max(0, ...steps.map(({ rows }) => Number(rows)))
    : undefined;
}
