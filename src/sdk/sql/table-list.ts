import { DataxError } from '../plugin/index.js';
import { WILDCARD, wildcardSource } from '../../wildcards.js';
import type { Syntax, TableName } from './syntax.js';

const RANGE = /^([\p{L}\p{N}_$.`"-]+)\[(\d+)-(\d+)\]([^[\]]*)$/u;
const MAX_TABLES_IN_RANGE = 100_000;

/** Expands DataX's table lists: `a,b` is two tables, and `t_[08-10]` is t_08, t_09 and t_10. */
export function expandTables(entries: string[]): string[] {
  return entries
    .flatMap((entry) => (entry.includes('(') ? [entry] : (entry.match(/(?:`[^`]*`|"[^"]*"|[^,])+/g) ?? [])))
    .map((name) => name.trim())
    .filter((name) => name !== '')
    .flatMap(expandRange);
}

function expandRange(name: string): string[] {
  const match = RANGE.exec(name);
  if (!match) return [name];
  const [, prefix, first, second, suffix] = match;
  const [low, high] = BigInt(first) <= BigInt(second) ? [first, second] : [second, first];
  const count = Number(BigInt(high) - BigInt(low)) + 1;
  if (count > MAX_TABLES_IN_RANGE) {
    throw new DataxError('CONFIG', `${name} names more than the limit of ${MAX_TABLES_IN_RANGE} tables`);
  }
  const width = low.startsWith('0') ? low.length : 0;
  return Array.from(
    { length: count },
    (_, i) => prefix + String(BigInt(low) + BigInt(i)).padStart(width, '0') + suffix,
  );
}

/** For an entry with `*` or `?` in its name: where it lies, and a test of table names that ignores case. */
export function globIn(entry: string, syntax: Syntax): { place: TableName; pattern: RegExp } | undefined {
  const place = syntax.parseTableName(entry);
  const { name } = place;
  // A quoted name is meant as it stands, and a subquery may hold a star.
  if (!WILDCARD.test(name) || !/[^`"\]]$/.test(entry) || /[\s()]/.test(name)) return undefined;
  return { place, pattern: new RegExp(wildcardSource(name), 'isu') };
}
