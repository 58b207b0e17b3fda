import { DataxError, type Column } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Row } from '../../common/mysql/driver.js';
import { indexesOf } from '../../common/mysql/indexes.js';
import { quoteText, unquoteName, type TableName } from '../../common/mysql/sql-text.js';

export interface TargetColumn extends Column {
  readonly nativeType: string;
  /** The whole declaration, such as `decimal(10,2) unsigned`. */
  readonly declared: string;
  /** The first number in the declaration: a length, or a count of bits. */
  readonly size?: number;
  readonly members: string[];
  readonly nullable: boolean;
  readonly hasDefault: boolean;
  readonly autoIncrement: boolean;
  readonly generated: boolean;
  readonly invisible: boolean;
}

export interface TargetTable {
  name: TableName;
  columns: TargetColumn[];
  /** False for a view too, since what lies under it is unknown. */
  transactional: boolean;
  hasTriggers: boolean;
  /** The columns of each unique key, by its name. */
  uniqueKeys: Map<string, string[]>;
}

export async function describeTable(connection: Connection, name: TableName): Promise<TargetTable> {
  const columns = (await connection.query(`SHOW COLUMNS FROM ${name.sql}`)).map(toTargetColumn);
  const database = name.database === undefined ? 'DATABASE()' : quoteText(name.database);
  const table = quoteText(name.name);
  const [{ transactions, triggers }] = await connection.query(
    `SELECT (SELECT MIN(e.TRANSACTIONS) FROM information_schema.TABLES t JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
             WHERE t.TABLE_SCHEMA = ${database} AND t.TABLE_NAME = ${table}) AS transactions,
            (SELECT COUNT(*) FROM information_schema.TRIGGERS
             WHERE EVENT_OBJECT_SCHEMA = ${database} AND EVENT_OBJECT_TABLE = ${table}) AS triggers`,
  );
  const uniqueKeys = new Map<string, string[]>();
  for (const part of await indexesOf(connection, name.sql)) {
    const key = part.Key_name ?? '';
    if (part.Non_unique === '0')
      uniqueKeys.set(key, [...(uniqueKeys.get(key) ?? []), part.Column_name ?? '']);
  }
  return { name, columns, transactional: transactions === 'YES', hasTriggers: triggers !== '0', uniqueKeys };
}

/** The columns that the job's `column` names, in its order. */
export function selectColumns({ name, columns }: TargetTable, entries: string[]): TargetColumn[] {
  if (entries.length === 1 && entries[0].trim() === '*') return columns.filter(({ invisible }) => !invisible);
  const find = (entry: string): TargetColumn | undefined =>
    columns.find((column) => column.name.toLowerCase() === unquoteName(entry.trim()).toLowerCase());
  // DataX joins the entries with commas, so one entry may hold several names.
  const names = entries.flatMap((entry) => (find(entry) ? [entry] : entry.split(',')));
  const selected = names.map((entry) => {
    const column = find(entry);
    if (column) return column;
    const known = columns.map((candidate) => candidate.name).join(', ');
    throw new DataxError('SCHEMA', `table ${name.name} has no column "${entry}". It has ${known}`);
  });
  const repeated = selected.find((column, index) => selected.indexOf(column) !== index);
  if (repeated) throw new DataxError('CONFIG', `column names "${repeated.name}" twice`);
  return selected;
}

/** Whether the written columns hold a unique key that no row can escape by being NULL. */
export function coversUniqueKey({ uniqueKeys }: TargetTable, written: TargetColumn[]): boolean {
  const covered = (part: string): boolean => written.some(({ name, nullable }) => name === part && !nullable);
  return [...uniqueKeys.values()].some((parts) => parts.every(covered));
}

/** A column for which every row would fail, because neither the job nor the table gives it a value. */
export function unfilledColumn(table: TargetTable, written: TargetColumn[]): TargetColumn | undefined {
  const fillsItself = ({ nullable, hasDefault, autoIncrement, generated }: TargetColumn): boolean =>
    nullable || hasDefault || autoIncrement || generated;
  return table.hasTriggers
    ? undefined
    : table.columns.find((column) => !written.includes(column) && !fillsItself(column));
}

function toTargetColumn(row: Row): TargetColumn {
  const declared = row.Type ?? '';
  const extra = row.Extra ?? '';
  const [, nativeType = '', first, second] =
    /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(declared.toLowerCase()) ?? [];
  const size = first === undefined ? undefined : Number(first);
  return {
    name: row.Field ?? '',
    ...typeOf(nativeType, size, second === undefined ? undefined : Number(second)),
    nativeType,
    declared,
    size,
    members: [...declared.matchAll(/'((?:[^']|'')*)'/g)].map(([, quoted]) => unescapeMember(quoted)),
    nullable: row.Null === 'YES',
    // An ENUM without a default takes its first member.
    hasDefault: row.Default !== null || nativeType === 'enum',
    autoIncrement: /auto_increment/i.test(extra),
    generated: /(virtual|stored|persistent) generated/i.test(extra),
    invisible: /invisible/i.test(extra),
  };
}

function unescapeMember(quoted: string): string {
  const controls: Record<string, string> = { n: '\n', r: '\r', 0: '\0' };
  return quoted.replace(/''|\\(.)/gs, (_, char?: string) =>
    char === undefined ? "'" : (controls[char] ?? char),
  );
}

function typeOf(nativeType: string, size?: number, scale?: number): Omit<Column, 'name'> {
  if (/^(tiny|small|medium|big)?int$|^year$/.test(nativeType)) return { type: 'long' };
  if (/binary|blob|geom|point|linestring|polygon|vector/.test(nativeType)) return { type: 'bytes' };
  switch (nativeType) {
    case 'decimal':
      return { type: 'double', scale: scale ?? 0 };
    case 'float':
      return { type: 'double', float: 32, scale };
    case 'double':
      return { type: 'double', float: 64, scale };
    case 'bit':
      return { type: size === 1 ? 'bool' : 'long' };
    case 'date':
    case 'time':
    case 'datetime':
      return { type: 'date', temporal: nativeType, scale: size ?? 0 };
    case 'timestamp':
      return { type: 'date', temporal: 'instant', scale: size ?? 0 };
    default:
      return { type: 'string' };
  }
}
