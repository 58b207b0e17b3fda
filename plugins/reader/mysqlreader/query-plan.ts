import type { Connection } from '../../common/mysql/connection.js';
import type { Field } from '../../common/mysql/driver.js';
import { ER, isServerError } from '../../common/mysql/errors.js';
import type { Server } from '../../common/mysql/server.js';
import type { SessionZone } from '../../common/mysql/session-zone.js';
import { quoteName, quoteText, tokensOf, type Token } from '../../common/mysql/sql-text.js';
import { TYPE } from './fields.js';

/** How to run a query so that every value comes back exact. */
export interface QueryPlan {
  sql: string;
  binary: boolean;
  zone?: SessionZone;
  /** The TIMESTAMP fields whose `UNIX_TIMESTAMP` is selected too, in this order, after the query's own fields. */
  unixTimes: number[];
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

export async function planQuery(server: Server, connection: Connection, sql: string): Promise<QueryPlan> {
  const fields = await describeQuery(connection, sql);
  const mayHave = (type: number): boolean =>
    !fields?.length || fields.some(({ columnType }) => columnType === type);
  const binary = fields !== undefined && mayHave(TYPE.FLOAT);
  const zone = mayHave(TYPE.TIMESTAMP) ? await server.zone(connection) : undefined;
  const plain = { sql, binary, zone, unixTimes: [] };
  if (!fields || !zone || zone.fixedOffset !== undefined) return plain;

  // When summer time ends, two instants print alike. Only the server can tell them apart.
  const from = clauseStart(tokensOf(sql), 'from');
  const unixTimes: number[] = [];
  for (const [index, field] of fields.entries()) {
    if (field.columnType === TYPE.TIMESTAMP && (await hasExactUnixTime(connection, sql, field)))
      unixTimes.push(index);
  }
  if (unixTimes.length === 0 || from === undefined) return plain;
  const extras = unixTimes.map(
    (index) => `, UNIX_TIMESTAMP(${quoteName(fields[index].table)}.${quoteName(fields[index].orgName)})`,
  );
  const extended = `${sql.slice(0, from)}${extras.join('')} ${sql.slice(from)}`;
  try {
    await connection.describe(extended);
    return { sql: extended, binary, zone, unixTimes };
  } catch (error) {
    if (isServerError(error)) return plain;
    throw error;
  }
}

/** For an expression, and in MySQL through a view or derived table too, the server goes by way of the wall clock. */
async function hasExactUnixTime(connection: Connection, sql: string, field: Field): Promise<boolean> {
  if (!field.table || connection.facts.isMariaDb) return field.table !== '';
  const tokens = tokensOf(sql);
  const where = clauseStart(tokens, 'where') ?? Infinity;
  if (tokens.filter(({ text, index }) => index < where && /^(select|table|with)$/i.test(text)).length > 1)
    return false;
  const tables = await connection.query(
    `SELECT 1 FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE'
     AND TABLE_SCHEMA = ${quoteText(field.schema)} AND TABLE_NAME = ${quoteText(field.orgTable)}`,
  );
  return tables.length > 0;
}

/** Where a keyword first stands outside brackets. */
function clauseStart(tokens: Token[], keyword: string): number | undefined {
  let depth = 0;
  for (const { text, index } of tokens) {
    depth += Number(text === '(') - Number(text === ')');
    if (depth === 0 && text.toLowerCase() === keyword) return index;
  }
  return undefined;
}
