import type { Column } from 'datax-ts/plugin';
import { integerDigits, signedBits, type NewType } from 'datax-ts/sql';
import { ambiguousCharset } from '../charsets.js';

const INTEGER_TYPES = { 8: 'tinyint', 16: 'smallint', 24: 'mediumint', 32: 'int', 64: 'bigint' };
const KEY_BYTES = 3072;
const BYTES_PER_CHARACTER = 4;
const LONGEST_VARCHAR = 1024;
// A row holds 65,535 bytes outside its TEXT and BLOB columns.
const VARCHAR_BUDGET = 48_000;
const MOST_DIGITS = 65;
const MOST_DECIMALS = 30;
const LONGEST_NAME = 64;

export function nameProblem(name: string): string | undefined {
  if (/[\0\u{10000}-\u{10FFFF}]/u.test(name))
    return 'has a character that the server does not allow in names';
  if (name.endsWith(' ')) return 'ends in a space, which the server does not allow';
  return name.length > LONGEST_NAME
    ? `is longer than the server's limit of ${LONGEST_NAME} characters`
    : undefined;
}

/** `dialect` is the target's. A source of the same kind keeps its own declarations. */
export function newTypes(columns: readonly Column[], dialect: string): NewType[] {
  const keyBytes = Math.floor(KEY_BYTES / columns.filter(({ keyIndex }) => keyIndex !== undefined).length);
  let budget = VARCHAR_BUDGET;
  return columns.map((column) => {
    const { type, declared, length = Infinity, keyIndex } = column;
    const isKey = keyIndex !== undefined;
    // The server describes some characters of an ENUM as "?", and a key cannot be a whole TEXT.
    const isReusable =
      column.dialect === dialect && !declared?.includes('?') && !(isKey && /text|blob/.test(declared ?? ''));
    if (declared !== undefined && isReusable)
      return {
        sql: declared,
        charset: ambiguousCharset(/^\w*(?:char|text)\b.* COLLATE (\w+)$/.exec(declared)?.[1]),
      };
    if (type !== 'string' && type !== 'bytes') return scalarType(column);

    // The server would round or refuse some JSON, but inference gives that type only to values that it keeps.
    if (column.meaning === 'json' && column.inferred && !isKey) return { sql: 'json' };

    const unit = type === 'string' ? BYTES_PER_CHARACTER : 1;
    const sized = (size: number): string => `${type === 'string' ? 'varchar' : 'varbinary'}(${size})`;
    if (isKey) {
      const size = Math.min(length, Math.floor(keyBytes / unit));
      // Under any other collation, keys that differ in case or in trailing spaces would be one.
      const collation =
        type === 'bytes' ? '' : ` COLLATE utf8mb4_${dialect === 'mariadb' ? 'nopad' : '0900'}_bin`;
      return { sql: sized(size) + collation, lacks: size < length ? `a key longer than ${size}` : undefined };
    }
    if (declared !== undefined && length <= LONGEST_VARCHAR && (budget -= length * unit) > 0)
      return { sql: sized(length) };
    return { sql: type === 'string' ? 'longtext' : 'longblob' };
  });
}

function scalarType(column: Column): NewType {
  const { type, meaning, precision, scale, float, temporal = 'datetime', unsigned, bits, length } = column;
  if (meaning === 'bits') return { sql: `bit(${length ?? 64})` };
  if (type === 'bool') return { sql: 'boolean' };
  if (type === 'long') {
    const needed = unsigned && bits ? bits : signedBits(column);
    const [, name] = Object.entries(INTEGER_TYPES).find(([size]) => Number(size) >= needed) ?? [];
    return name
      ? { sql: name + (unsigned && bits ? ' unsigned' : '') }
      : decimalType(integerDigits(column), 0);
  }
  if (type === 'double') {
    if (float) return { sql: float === 32 ? 'float' : 'double' };
    // In PostgreSQL the scale may be negative, or above the precision.
    return precision === undefined || scale === undefined
      ? decimalType(Infinity, Infinity)
      : decimalType(Math.max(precision - scale, 0), Math.max(scale, 0));
  }
  const digits = `(${Math.min(scale ?? 6, 6)})`;
  if (temporal === 'instant') {
    const fromMysql = column.dialect === 'mysql' || column.dialect === 'mariadb';
    return { sql: `timestamp${digits}`, lacks: fromMysql ? undefined : 'instants before 1970 or after 2038' };
  }
  return { sql: temporal === 'date' ? 'date' : temporal + digits };
}

/** For numbers with so many digits before and after the point. */
function decimalType(whole: number, decimals: number): NewType {
  const scale = Math.min(decimals, MOST_DECIMALS);
  const precision = Math.min(whole + scale, MOST_DIGITS);
  const lacks = `more than ${precision - scale} digits before the point or ${scale} after it`;
  return { sql: `decimal(${precision},${scale})`, lacks: precision < whole + decimals ? lacks : undefined };
}
