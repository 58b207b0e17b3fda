import type { Column } from '../../plugin/index.js';
import type { Cursor, KeyDialect, KeySample, ReadDialect } from '../reader/dialect.js';
import { selectValues, StatementError, type Session } from '../session.js';
import { Syntax, type TableName } from '../syntax.js';
import type { WriteDialect } from '../writer/dialect.js';
import type { TargetTable } from '../writer/target-table.js';
import type { Driver, ErrorPatterns, TableInfo, TypeTable } from './contract.js';
import { DriverLoader, withOffset, type Inserting } from './loader.js';
import { describeQuery, readRows, watermarkOf } from './read.js';
import { DriverSession } from './session.js';
import { Types } from './types.js';

/** What `overDriver` gives. It serves both `defineSqlReader` and `defineSqlWriter`. */
export type SqlDialect<D extends Driver = Driver> = ReadDialect<DriverSession<D>> &
  WriteDialect<DriverSession<D>>;

/**
 * A database, as far as the kit cannot work it out. It may also have any member of `ReadDialect` and `WriteDialect`,
 * to add a capability or to replace what the kit would do.
 */
export interface DriverDialect<D extends Driver> extends Inserting<D>, Partial<SqlDialect<D>> {
  name: string;
  /**
   * Reads a `jdbcUrl` of any form, or throws by `refuseUrl`. The `address` names the server and database in messages
   * and in the job's identity, so it must hold no secret. `open` is called for each connection.
   */
  connect(url: string): { address: string; open(): D | Promise<D> };
  /** Asks the database's catalog. */
  describeTable(session: DriverSession<D>, table: TableName): Promise<TableInfo>;
  types: TypeTable;
  errors: ErrorPatterns;
}

/** Completes a dialect with a reader and a loader that work through its driver, and that check every value. */
export function overDriver<D extends Driver>(given: DriverDialect<D>): SqlDialect<D> {
  const dialect = { ...given, syntax: given.syntax ?? new Syntax() };
  const { name, syntax, incremental } = dialect;
  const types = new Types(name, dialect.types);
  const keys = dialect.keys ?? keysOf(types, syntax);

  async function describe(session: DriverSession<D>, table: TableName): Promise<TableInfo> {
    const found = await dialect.describeTable(session, table);
    if (found.columns.length > 0) return found;
    throw new StatementError(`there is no table ${table.sql}`, { missing: { table: table.name } });
  }

  return {
    servers(url) {
      const server = dialect.connect(url);
      return [(setup) => new DriverSession(server, dialect, setup)];
    },
    placeOf: (url) => dialect.connect(url).address,
    async describeSource(session, text) {
      const table = syntax.parseTableName(text);
      const { columns } = await describe(session, table);
      return {
        sql: table.sql,
        columns: columns.map(({ name, type, nullable, keyIndex, generated }) => ({
          ...types.column(name, type),
          name,
          nullable,
          keyIndex,
          generated,
        })),
      };
    },
    describeQuery: (session, sql) => describeQuery(session, sql, types),
    read: (session, request) => readRows(session, request, types, syntax),
    keys,
    findBoundaries: async (session, key) =>
      keys.isResumable(key.column) ? findBoundaries(session, key, types, keys) : undefined,
    async describeTarget(session, text) {
      const table = syntax.parseTableName(text);
      return targetOf(table, await describe(session, table), types, dialect.transactions !== undefined);
    },
    newTypes: (_, columns) => columns.map((column) => types.create(column)),
    loader: (_, pairing) => new DriverLoader(dialect, types, pairing),
    ...dialect,
    // Without a transaction, a checkpoint could not commit together with its rows.
    ledger: dialect.transactions && dialect.ledger,
    incremental: incremental && {
      ...incremental,
      cursorOf: (key, column) => incremental.cursorOf?.(key, column) ?? cursorOf(key, column, types, keys),
    },
  };
}

/** A watermark is read as exactly as a row is. One that the driver had rounded or shifted would hide rows. */
function cursorOf(key: string, column: Column, types: Types, keys: KeyDialect): Cursor | undefined {
  if (!keys.isResumable(column)) return undefined;
  return {
    order: key,
    value: types.of(column).select?.(key) ?? key,
    parse: (text) => watermarkOf(text, column),
    compare: (comparison, watermark) => `${key} ${comparison} ${keys.literal(column, watermark)}`,
  };
}

function keysOf(types: Types, syntax: Syntax): KeyDialect {
  return {
    isResumable: (column) =>
      column.type === 'long' ||
      column.meaning === 'decimal' ||
      (column.type !== 'bytes' && types.of(column).isOrdered === true),
    literal(column, value) {
      if (column.type === 'long' || column.type === 'double') return value;
      const quoted = syntax.quoteText(withOffset(value, column));
      return types.of(column).input?.(quoted, column.declared ?? '') ?? quoted;
    },
  };
}

/** The server sorts the keys into parts of equal size, and each part but the first gives its lowest key. */
async function findBoundaries(
  session: Session,
  key: KeySample,
  types: Types,
  keys: KeyDialect,
): Promise<string[]> {
  const { sql, column, count } = key;
  const parts = key.select(
    `${sql} IS NOT NULL`,
    `${sql} AS datax_key, NTILE(${count}) OVER (ORDER BY ${sql}) AS datax_part`,
  );
  // Not every type that sorts has a MIN.
  const ranked = `SELECT datax_key, datax_part, ROW_NUMBER() OVER (PARTITION BY datax_part ORDER BY datax_key) AS datax_rank FROM (${parts}) datax_rows`;
  const lowest = types.of(column).select?.('datax_key') ?? 'datax_key';
  const rows = await selectValues(
    session,
    `SELECT ${lowest} AS datax_v FROM (${ranked}) datax_ranked WHERE datax_rank = 1 ORDER BY datax_part`,
  );
  const values = [...new Set(rows.map(([value]) => value ?? ''))].slice(1);
  // A number goes into SQL without quotes, so NaN and the like are passed over.
  const isNumber = column.type === 'long' || column.type === 'double';
  return values
    .filter((value) => !isNumber || /^-?\d*\.?\d+$/.test(value))
    .map((value) => keys.literal(column, value));
}

function targetOf(name: TableName, info: TableInfo, types: Types, hasTransactions: boolean): TargetTable {
  const { columns, otherKeys, hasTriggers = false } = info;
  const isView = info.viewQuery !== undefined;
  const primary = columns
    .filter(({ keyIndex }) => keyIndex !== undefined)
    .sort((a, b) => Number(a.keyIndex) - Number(b.keyIndex))
    .map((column) => column.name);
  const keys = [primary, ...(otherKeys ?? [])].filter((parts) => parts.length > 0);
  return {
    name,
    columns: columns.map(
      ({ type: declared, hasDefault = false, autoIncrement = false, generated = false, ...facts }) => ({
        // A type that the dialect does not know is refused only if its column is written.
        ...(types.column(facts.name, declared) ?? ({ type: 'string' } satisfies Partial<Column>)),
        ...facts,
        declared,
        hasDefault,
        autoIncrement,
        generated,
      }),
    ),
    transactional: hasTransactions && !isView,
    hasTriggers,
    mayDropRows: hasTriggers,
    uniqueKeys: new Map(keys.map((parts) => [parts.join(), parts])),
    hidesKeys: isView || !otherKeys,
  };
}
