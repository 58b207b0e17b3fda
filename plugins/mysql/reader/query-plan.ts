import { DataxError } from 'datax-ts/plugin';
import type { Token } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Field } from '../driver.js';
import { isServerError } from '../errors.js';
import type { Endpoint } from '../jdbc-url.js';
import { sessionZone, type SessionZone } from '../session-zone.js';
import { quoteName, quoteText, syntax } from '../syntax.js';
import { describeQuery } from './describe.js';
import { toColumn, TYPE } from './fields.js';
import { isCutInText, isPlainDouble } from './floats.js';
import { findLegacyText, hasUnmappedSql, type LegacyText } from './legacy-text.js';

/** How to run a query so that every value comes back exact. */
export interface QueryPlan {
  sql: string;
  binary: boolean;
  zone?: SessionZone;
  /** The fields whose character set has characters that Unicode lacks. */
  legacyText: LegacyText;
  /** The columns whose companion holds their bytes, for a target in the same character set. */
  asStored: number[];
  /** The fields that have a companion, selected in this order after the query's own fields. */
  accompanied: number[];
  /** Fails if the plan rests on fields that the query no longer has. */
  assertCurrent(fields: Field[]): void;
}

/** The fields of the queries that `anticipate` has seen, by their shape. */
const anticipated = new WeakMap<Endpoint, Map<string, Field[]>>();

/** Spares each task on this query's table the trips that planning takes. It needs a session that pipelines. */
export async function anticipate(connection: Connection, sql: string, convertsText: boolean): Promise<void> {
  const fields = connection.pipelines && (await describeQuery(connection, sql));
  if (!fields) return;
  if (convertsText) await findLegacyText(connection, sql, fields, shapeOf(sql));
  const byShape = anticipated.get(connection.endpoint) ?? new Map<string, Field[]>();
  anticipated.set(connection.endpoint, byShape.set(shapeOf(sql), fields));
}

/** What a plan depends on. */
function signatureOf(fields: Field[]): string {
  return JSON.stringify(
    fields.map((field) => [
      field.name,
      field.columnType === TYPE.TIMESTAMP,
      isCutInText(field),
      toColumn(field).type,
    ]),
  );
}

/** `convertsText` is false when the server sends text as it is stored. */
export async function planQuery(
  connection: Connection,
  sql: string,
  convertsText: boolean,
  targetCharsets: (string | null)[] = [],
): Promise<QueryPlan> {
  const shape = shapeOf(sql);
  const known = anticipated.get(connection.endpoint)?.get(shape);
  const assertCurrent = (found: Field[]): void => {
    if (!known || signatureOf(found) === signatureOf(known)) return;
    anticipated.delete(connection.endpoint);
    throw new DataxError('SCHEMA', 'the columns have changed since the job began', { transient: true });
  };
  const fields = known ?? (await describeQuery(connection, sql));
  const mayHave = (matches: (field: Field) => boolean): boolean => !fields?.length || fields.some(matches);
  const binary =
    fields !== undefined && (mayHave(isCutInText) || (await isFasterInBinary(connection, fields)));
  const zone = mayHave(({ columnType }) => columnType === TYPE.TIMESTAMP)
    ? await sessionZone(connection)
    : undefined;
  const legacyText =
    fields && convertsText ? await findLegacyText(connection, sql, fields, shape) : new Map<number, string>();
  const plain = { sql, binary, zone, legacyText, accompanied: [], asStored: [], assertCurrent };

  const asStored = [...legacyText]
    .filter(([index, charset]) => charset === targetCharsets[index] && fields?.[index].table)
    .map(([index]) => index);
  const companions = new Map<number, string>();
  for (const [index, field] of fields?.entries() ?? []) {
    const column = `${quoteName(field.table)}.${quoteName(field.orgName)}`;
    if (legacyText.has(index) && field.table)
      companions.set(index, asStored.includes(index) ? `CAST(${column} AS BINARY)` : hasUnmappedSql(column));
    // When summer time ends, two instants print alike. Only the server can tell them apart.
    const mayRepeat = field.columnType === TYPE.TIMESTAMP && !zone?.isFixed;
    if (mayRepeat && (await hasExactUnixTime(connection, sql, field)))
      companions.set(index, `UNIX_TIMESTAMP(${column})`);
  }
  const from = companions.size > 0 ? clauseStart(syntax.tokensOf(sql), 'from') : undefined;
  if (from === undefined) return plain;
  const extended = `${sql.slice(0, from)}, ${[...companions.values()].join(', ')} ${sql.slice(from)}`;
  try {
    await connection.describe(extended);
    return { ...plain, sql: extended, accompanied: [...companions.keys()], asStored };
  } catch (error) {
    if (isServerError(error)) return plain;
    throw error;
  }
}

/** A server takes longer to print a DOUBLE than the kernel. Preparing costs trips, and may type an expression otherwise. */
async function isFasterInBinary(connection: Connection, fields: Field[]): Promise<boolean> {
  if (connection.isFar || connection.endpoint.usePrepared === false) return false;
  return fields.some(isPlainDouble) && fields.every(({ orgTable }) => orgTable) && connection.recognize();
}

/** For an expression, and in MySQL through a view or derived table too, the server goes by way of the wall clock. */
async function hasExactUnixTime(connection: Connection, sql: string, field: Field): Promise<boolean> {
  if (!field.table || connection.facts.isMariaDb) return field.table !== '';
  return isStored(connection, sql, field);
}

/** Whether a field comes straight from a table, and through no expression, view or derived table. */
export async function isStored(connection: Connection, sql: string, field: Field): Promise<boolean> {
  const tokens = syntax.tokensOf(sql);
  const where = clauseStart(tokens, 'where') ?? Infinity;
  if (tokens.filter(({ text, index }) => index < where && /^(select|table|with)$/i.test(text)).length > 1)
    return false;
  const tables = await connection.query(
    `SELECT 1 FROM information_schema.TABLES WHERE TABLE_TYPE = 'BASE TABLE'
     AND TABLE_SCHEMA = ${quoteText(field.schema)} AND TABLE_NAME = ${quoteText(field.orgTable)}`,
  );
  return tables.length > 0;
}

/** The part of a query that decides its columns, which the splits of one table share. */
function shapeOf(sql: string): string {
  const tokens = syntax.tokensOf(sql);
  const hasBranches = tokens.some(({ text }) => /^(union|except|intersect|minus)$/i.test(text));
  return hasBranches
    ? sql
    : sql.slice(0, clauseStart(tokens, 'where') ?? clauseStart(tokens, 'order')).trim();
}

/** Where a keyword first stands outside brackets. */
export function clauseStart(tokens: Token[], keyword: string): number | undefined {
  return syntax.outermost(tokens).find(({ text }) => text.toLowerCase() === keyword)?.index;
}
