// Character sets such as gbk and cp1250 store codes that Unicode lacks. The server sends "?" for them, in silence.

import { BadValue, type Cell, type Logger, type Rule } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Field } from '../../common/mysql/driver.js';
import type { Endpoint } from '../../common/mysql/jdbc-url.js';
import { toColumn } from './fields.js';

// The usual collations of utf8mb4, utf8mb3 and latin1, and binary. They save asking the server.
const COMPLETE_COLLATIONS = new Set([8, 33, 45, 46, 63, 83, 192, 224, 255]);
const QUESTION_MARK = 0x3f;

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
  const key = JSON.stringify([shape, fields.map(({ name }) => name)]);
  const found = byShape.get(key) ?? (await askServer(connection, sql));
  known.set(connection.endpoint, byShape.set(key, found));
  return found;
}

async function askServer(connection: Connection, sql: string): Promise<LegacyText> {
  await connection.query('SET character_set_results = NULL');
  const stored = await connection
    .describe(sql)
    .finally(() => connection.query('SET character_set_results = utf8mb4'));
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

/** `hasUnmapped` gives the row's result of `hasUnmappedSql`, where the query could be made to select it. */
export function unmappedRule(name: string, log: Logger, hasUnmapped?: (row: number) => Cell): Rule {
  return (bytes, start, end, row) => {
    let at = start;
    while (at < end && bytes[at] !== QUESTION_MARK) at++;
    if (at === end || hasUnmapped?.(row) === '0') return undefined;
    if (hasUnmapped) {
      throw new BadValue(
        `the server knows no Unicode for a character in it, and sends "?". The reader's mandatoryEncoding can decode the stored bytes instead`,
      );
    }
    log.warn(
      `A "?" in "${name}" may stand for a character that the server cannot convert to Unicode. Select the column straight from its table to have that checked.`,
    );
    return undefined;
  };
}
