// Character sets such as gbk and cp1250 store codes that Unicode lacks. The server sends "?" for them, in silence.

import { BadValue, DataxError, type Rule } from 'datax-ts/plugin';
import { together } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Field } from '../driver.js';
import type { Endpoint } from '../jdbc-url.js';
import { syntax } from '../syntax.js';
import { toColumn } from './fields.js';

// The usual collations of utf8mb4, utf8mb3 and latin1, and binary. They save asking the server.
const COMPLETE_COLLATIONS = new Set([8, 33, 45, 46, 63, 83, 192, 224, 255]);
const QUESTION_MARK = 0x3f;
const REMEDY = "The reader's mandatoryEncoding can decode the stored bytes instead";

/** The character set of each such field, by its index. */
export type LegacyText = Map<number, string>;

const known = new WeakMap<Endpoint, Map<string, LegacyText>>();

/** The fields that are stored in such a character set. Queries of one `shape` are asked about once. */
export async function findLegacyText(
  connection: Connection,
  sql: string,
  fields: Field[],
  shape: string,
): Promise<LegacyText> {
  if (!fields.some((field) => toColumn(field).type === 'string')) return new Map();
  const byShape = known.get(connection.endpoint) ?? new Map<string, LegacyText>();
  known.set(connection.endpoint, byShape);
  const key = JSON.stringify([shape, fields.map(({ name }) => name)]);
  const found = byShape.get(key) ?? (await askServer(connection, sql));
  byShape.set(key, found);
  return found;
}

async function askServer(connection: Connection, sql: string): Promise<LegacyText> {
  const [, stored] = await together(
    connection,
    () => connection.query('SET character_set_results = NULL'),
    () => connection.describe(sql),
    () => connection.query('SET character_set_results = utf8mb4'),
  );
  if (stored.every(({ characterSet }) => COMPLETE_COLLATIONS.has(characterSet))) return new Map();
  const legacy = await connection.query(
    `SELECT ID AS id, CHARACTER_SET_NAME AS charset FROM information_schema.COLLATIONS WHERE CHARACTER_SET_NAME NOT REGEXP '^(utf|ucs2|latin1|binary)'`,
  );
  const byId = new Map(legacy.map(({ id, charset }) => [Number(id), charset]));
  return new Map(
    stored.flatMap(({ characterSet }, index) => {
      const charset = byId.get(characterSet);
      return charset ? [[index, charset] as const] : [];
    }),
  );
}

export function hasUnmappedSql(column: string): string {
  return `LOCATE('?', CAST(CONVERT(REPLACE(${column}, '?', '') USING utf8mb4) AS BINARY)) > 0`;
}

/** `hasUnmapped` is asked about each value with a "?", and tells whether the server has put that there. */
export function unmappedRule(hasUnmapped: (row: number) => boolean): Rule {
  return (bytes, start, end, row) => {
    let at = start;
    while (at < end && bytes[at] !== QUESTION_MARK) at++;
    if (at === end || !hasUnmapped(row)) return undefined;
    throw new BadValue(`the server knows no Unicode for a character in it, and sends "?". ${REMEDY}`);
  };
}

/** For fields that `hasUnmappedSql` could not be selected beside. The query, of `width` fields, runs once more. */
export async function assertMapped(
  connection: Connection,
  sql: string,
  width: number,
  names: Map<number, string>,
): Promise<void> {
  const columns = Array.from({ length: width }, (_, index) => `c${index}`);
  for (const [index, name] of names) {
    const found = await connection.query(
      `WITH datax_rows (${columns.join(', ')}) AS (${syntax.bare(sql)}) SELECT 1 FROM datax_rows WHERE ${hasUnmappedSql(columns[index])} LIMIT 1`,
    );
    if (found.length > 0)
      throw new DataxError(
        'SQL',
        `the server knows no Unicode for a character in "${name}", and has sent "?" for it. ${REMEDY}`,
      );
  }
}
