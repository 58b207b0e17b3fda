import { DataxError, type Column, type Logger, type Schema } from 'datax-ts/plugin';
import { notAQuery } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { syntax } from '../syntax.js';
import { DIALECT, suggestedType } from '../types.js';
import { findContents, type Held } from './contents.js';
import { formOf } from './forms.js';

interface Survey {
  schema: Schema;
  rows: number;
}

/** A column may hold any kind of value, whatever its declaration. So the types come from one pass over the rows. */
export class Surveyor {
  private readonly known = new WeakMap<Connection, Map<string, Survey>>();

  constructor(private readonly log: Logger) {}

  async survey(connection: Connection, sql: string): Promise<Survey> {
    const [{ data_version: version }] = await connection.query('PRAGMA data_version');
    const known = this.known.get(connection) ?? new Map<string, Survey>();
    const survey = known.get(`${version} ${sql}`) ?? (await this.scan(connection, sql));
    this.known.set(connection, known.set(`${version} ${sql}`, survey));
    return survey;
  }

  private async scan(connection: Connection, sql: string): Promise<Survey> {
    // SQLite would run the first statement and pass over the rest.
    if (syntax.tokensOf(syntax.bare(sql)).some(({ text }) => text === ';'))
      throw new DataxError('SQL', 'querySql must be one statement');
    const fields = (await connection.prepare(sql)).columns();
    if (fields.length === 0) throw notAQuery();
    const suggested = fields.map(({ type }) => suggestedType(type ?? ''));
    const { columns, rows } = await findContents(
      connection,
      sql,
      fields.map(({ type }) => formOf(type ?? '')),
    );
    const schema = fields.map(({ name, type }, index): Column => {
      const kinds = [...columns[index].classes];
      const declared = type ?? '';
      const holdsNumbers = kinds.length > 0 && kinds.every((kind) => kind === 'integer' || kind === 'real');
      const own = this.typeOf(name, columns[index], suggested[index]);
      const nativeType = declared.toLowerCase() || undefined;
      return {
        name,
        ...(suggested[index]?.type === 'date' && holdsNumbers && { dateUnitAdvice: dateUnitAdvice(name) }),
        dialect: DIALECT,
        declared,
        nativeType,
        meaning:
          own.type === 'string' && (nativeType === 'json' || nativeType === 'uuid') ? nativeType : undefined,
        ...own,
      };
    });
    return { schema, rows };
  }

  private typeOf(
    name: string,
    { classes: kinds, fits }: Held,
    suggested: Omit<Column, 'name'> | undefined,
  ): Omit<Column, 'name'> {
    if (fits) return suggested ?? { type: 'string' };
    const only = (...allowed: string[]): boolean => [...kinds].every((kind) => allowed.includes(kind));
    const decimal = suggested?.type === 'double' && !suggested.float;
    if (only('integer') && !decimal) return { type: 'long', bits: 64 };
    if (only('real') && !decimal) return { type: 'double', float: 64 };
    if (only('integer', 'real')) return { type: 'double' };
    const type = kinds.has('blob') ? 'bytes' : 'string';
    if (kinds.size > 1)
      this.log.warn(
        `Column "${name}" holds ${[...kinds].sort().join(' and ')} values. All are read as ${type === 'bytes' ? 'bytes' : 'text'}.`,
      );
    return { type, isMixed: kinds.size > 1 };
  }
}

/** Programs store seconds, milliseconds, Julian days and yyyyMMdd under the same declarations. */
function dateUnitAdvice(name: string): string {
  const column = /^[a-z_]\w*$/i.test(name) ? name : syntax.quoteName(name);
  return `Select it with its unit: datetime(${column}, 'unixepoch') for seconds since 1970, datetime(${column}, 'julianday') for Julian days, or ${column} + 0 for milliseconds`;
}
