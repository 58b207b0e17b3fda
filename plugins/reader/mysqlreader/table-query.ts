import { DataxError } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Field } from '../../common/mysql/driver.js';
import { aboutTables, isServerError } from '../../common/mysql/errors.js';
import { indexesOf } from '../../common/mysql/indexes.js';
import { parseTableName, quoteName, unquoteName, withoutSemicolon } from '../../common/mysql/sql-text.js';
import type { Options } from './options.js';

/** The job's query on one table, checked against the server. */
export class TableQuery {
  /** The fields that it selects. */
  fields: Field[] = [];
  private readonly selectList: string;

  private constructor(
    readonly table: string,
    readonly from: string,
    /** Empty where `from` is a join or a subquery. */
    private readonly columnNames: string[],
    private readonly options: Options,
  ) {
    this.selectList = options.column.map((entry) => this.nameOrExpression(entry)).join(', ');
  }

  static async describe(connection: Connection, table: string, options: Options): Promise<TableQuery> {
    try {
      const query = await TableQuery.find(connection, table, options);
      query.fields = await fieldsOf(connection, query.select());
      return query;
    } catch (error) {
      throw aboutTables(error, [parseTableName(table).name]);
    }
  }

  private static async find(connection: Connection, table: string, options: Options): Promise<TableQuery> {
    const { sql } = parseTableName(table);
    try {
      const columns = await connection.query(`SHOW COLUMNS FROM ${sql}`);
      return new TableQuery(
        table,
        sql,
        columns.map((column) => column.Field ?? ''),
        options,
      );
    } catch (error) {
      // DataX pastes the entry after FROM, and jobs use that for aliases, joins and subqueries.
      if (isServerError(error) && /^\(|^[^\s;]+\s+[^;]+$/.test(table))
        return new TableQuery(table, table, [], options);
      throw error;
    }
  }

  select(condition?: string, list = this.selectList): string {
    const { where } = this.options;
    // Line breaks end any trailing comment in the job's own SQL.
    const conditions = [where && `(${withoutSemicolon(where)}\n)`, condition].filter(Boolean);
    return `SELECT ${list}\nFROM ${this.from}\n${conditions.length > 0 ? `WHERE ${conditions.join(' AND ')}` : ''}`;
  }

  /** `splitPk`, quoted. */
  keyColumn(name: string): string {
    const column = this.findColumn(unquoteName(name.trim()));
    if (column !== undefined) return quoteName(column);
    if (this.columnNames.length === 0) return name;
    const message = `splitPk "${name}" is not a column of ${this.table}, which has ${this.columnNames.join(', ')}`;
    throw new DataxError('SCHEMA', message, { tables: [parseTableName(this.table).name] });
  }

  /** The first column of the primary key, if there is one. */
  async primaryKey(connection: Connection): Promise<string | undefined> {
    if (this.columnNames.length === 0) return undefined;
    const parts = await indexesOf(connection, this.from);
    return (
      parts.find((part) => part.Key_name === 'PRIMARY' && part.Seq_in_index === '1')?.Column_name ?? undefined
    );
  }

  /** A column's name is quoted, so that `order` and `unit price` work. Anything else is the job's own SQL. */
  private nameOrExpression(entry: string): string {
    const column = /^(\d+|null)$/i.test(entry) ? undefined : this.findColumn(entry.trim());
    return column === undefined ? entry : quoteName(column);
  }

  private findColumn(name: string): string | undefined {
    return this.columnNames.find((column) => column.toLowerCase() === name.toLowerCase());
  }
}

export async function fieldsOf(connection: Connection, select: string): Promise<Field[]> {
  let fields: Field[] = [];
  await connection.stream(`${select} LIMIT 0`, false, (described) => {
    fields = described;
    return () => {};
  });
  return fields;
}
