import { BadValue, DataxError, textRule, type Column, type Rule } from 'datax-ts/plugin';
import { cutSpaces, losesDigits, refuseRepeatedKeys, type Refuse, type Test } from 'datax-ts/sql';
import type { TargetColumn } from './target-table.js';

const SPACE = 0x20;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/** The server takes "2" for the second member, and "RED" for "red". */
function requireMembers({ members, nativeType }: TargetColumn): Rule {
  const exact = new Set(members);
  // The server describes a character beyond U+FFFF in a member as "?".
  const isMember = (text: string): boolean =>
    exact.has(text) || exact.has(text.replace(/[\u{10000}-\u{10FFFF}]/gu, '?'));
  return textRule((text) => {
    const values = nativeType === 'enum' ? [text] : text === '' ? [] : text.split(',');
    const stranger = values.find((value) => !isMember(value));
    if (stranger === undefined) return undefined;
    throw new BadValue(`not a member of the ${nativeType}`);
  });
}

function hasInexactNumber(bytes: Buffer, start: number, end: number): boolean {
  const json = bytes.toString('latin1', start, end);
  if (!/[\d.]{17}|\d{16}e|\de-\d{3}/i.test(json)) return false;
  const isInt64 = (token: string): boolean =>
    /^-?\d+$/.test(token) && BigInt(token) >= -(2n ** 63n) && BigInt(token) < 2n ** 64n;
  return [...json.matchAll(JSON_TOKEN)].some(
    ([token]) => Number.isFinite(Number(token)) && !isInt64(token) && losesDigits(token),
  );
}

const endsInSpace: Test = (bytes, start, end) => end > start && bytes[end - 1] === SPACE;

/** Whether the reader gives a text column's bytes, for a target in the same character set. */
export function isStoredText({ type, charset }: Column): boolean {
  return type === 'bytes' && charset !== undefined;
}

/** Its characters cannot be counted here, so any value that may lose a space is refused. */
export function storedTextRules(from: Column, to: TargetColumn, refuse: Refuse | undefined): Rule[] {
  const { name, charset, nativeType, size = Infinity } = to;
  if (charset !== from.charset)
    throw new DataxError(
      'SCHEMA',
      `"${name}" was in ${from.charset} when the run began, and is no longer. Run with --restart`,
    );
  const mayCut = (from.length ?? Infinity) > size;
  const losesSpace: Test = (bytes, start, end) =>
    endsInSpace(bytes, start, end) && (nativeType === 'char' || end - start > size);
  return refuse && (mayCut || nativeType === 'char')
    ? [refuse('trailing spaces are dropped', losesSpace)]
    : [];
}

/** Guards against the ways in which a text or binary column changes a value without an error. */
export function textRules(
  from: Column,
  to: TargetColumn,
  strict: boolean,
  refuse: Refuse | undefined,
): Rule[] {
  const { size = 0 } = to;
  switch (to.nativeType) {
    case 'varchar':
      return cutSpaces(from, size, refuse);
    case 'char':
      return [
        ...(refuse && from.padding !== 'kept' ? [refuse('trailing spaces are dropped', endsInSpace)] : []),
        ...cutSpaces(from, size, refuse),
      ];
    case 'binary':
      return refuse
        ? [refuse('shorter values are padded with zero bytes', (_, start, end) => end - start < size)]
        : [];
    case 'enum':
    case 'set':
      return strict ? [requireMembers(to)] : [];
    case 'json':
      if (!refuse) return [];
      return [
        refuse(
          'long numbers in it are rounded to floating point, where a text column keeps them',
          hasInexactNumber,
        ),
        ...refuseRepeatedKeys(from, refuse),
      ];
    default:
      return [];
  }
}
