import { DataxError } from '../../plugin/index.js';
import { PROGRESS_TABLE } from '../progress-table.js';
import type { Session } from '../session.js';
import { expandTables, globIn } from '../table-list.js';
import type { ReadDialect } from './dialect.js';
import type { ConnectionEntry } from './options.js';

export interface ListedTable {
  /** The index of its entry among the connection's. */
  place: number;
  /** As a job would give it. */
  table: string;
  /** The table's name without quotes. */
  label: string;
}

/** The tables that a job names, with its globs matched once. */
export class Tables<S extends Session> {
  /** By connection. */
  readonly entries: string[][];
  readonly hasGlob: boolean;
  private readonly listed: ListedTable[][] = [];

  constructor(
    connections: ConnectionEntry[],
    private readonly dialect: ReadDialect<S>,
  ) {
    this.entries = connections.map(({ table }) => expandTables(table));
    this.hasGlob = this.entries.flat().some((entry) => globIn(entry, dialect.syntax));
  }

  async list(session: S, connection: number, tablesApart: boolean): Promise<ListedTable[]> {
    return (this.listed[connection] ??= await this.match(session, connection, !tablesApart));
  }

  /** The table of an entry. For a glob, the one with this name. */
  at(connection: number, place: number, name = ''): ListedTable {
    const { syntax } = this.dialect;
    const entry = this.entries[connection][place];
    const glob = globIn(entry, syntax);
    const table = glob ? syntax.tableIn(glob.place, name).sql : entry;
    const parts = syntax.parseTableName(table, true);
    return { place, table, label: [parts.catalog, parts.schema, parts.name].filter(Boolean).join('.') };
  }

  private async match(session: S, connection: number, merged: boolean): Promise<ListedTable[]> {
    const { dialect } = this;
    const entries = this.entries[connection];
    const keyOf = (table: string): string => dialect.syntax.parseTableName(table).sql;
    const taken = new Set(entries.map(keyOf));
    const tables: ListedTable[] = [];
    for (const [place, entry] of entries.entries()) {
      const glob = globIn(entry, dialect.syntax);
      if (!glob) {
        tables.push(this.at(connection, place));
        continue;
      }
      if (!dialect.listTables)
        throw new DataxError(
          'CONFIG',
          `${dialect.name}reader cannot list tables, so "${entry}" may have no wildcard`,
        );
      const names = (await dialect.listTables(session, glob.place, glob.pattern, merged)).filter(
        (name) => name !== PROGRESS_TABLE,
      );
      if (names.length === 0)
        throw new DataxError(
          'SCHEMA',
          `"${entry}" matches no table that this account can see at ${session.address}`,
        );
      // A table that two entries cover is read once.
      for (const listed of names.sort().map((name) => this.at(connection, place, name))) {
        if (!taken.has(keyOf(listed.table))) tables.push(listed);
        taken.add(keyOf(listed.table));
      }
    }
    return tables;
  }
}
