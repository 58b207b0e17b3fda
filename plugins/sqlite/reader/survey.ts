import { DataxError, type Column, type Logger, type Schema } from 'datax-ts/plugin';
import { notAQuery } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { syntax } from '../syntax.js';
import { affinityOf, DIALECT, suggestedType } from '../types.js';
import { overColumns } from './over-columns.js';

interface Survey {
  schema: Schema;
  rows: number;
}

const DATE = '[0-9][0-9][0-9][0-9]-[0-1][0-9]-[0-3][0-9]';
const MINUTES = ':[0-5][0-9]:[0-5][0-9]';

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
    const kindsOf = (column: string, index: number): string => {
      const fits = fitsSql(column, suggested[index], fields[index].type ?? '');
      return `group_concat(DISTINCT iif(${column} IS NULL, NULL, iif(${fits}, 'fits', typeof(${column})))) AS k${index}`;
    };
    const [found] = await connection.query(overColumns(sql, fields.length, kindsOf, 'count(*) AS total'));
    const schema = fields.map(({ name, type }, index): Column => {
      const kinds = found[`k${index}`]?.split(',') ?? [];
      const declared = type ?? '';
      const holdsNumbers = kinds.length > 0 && kinds.every((kind) => kind === 'integer' || kind === 'real');
      const own = this.typeOf(name, kinds, suggested[index], declared);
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
    return { schema, rows: Number(found.total) };
  }

  private typeOf(
    name: string,
    found: string[],
    suggested: Omit<Column, 'name'> | undefined,
    declared: string,
  ): Omit<Column, 'name'> {
    if (found.every((kind) => kind === 'fits')) return suggested ?? { type: 'string' };
    const fitting =
      suggested?.type === 'bool'
        ? 'integer'
        : affinityOf(declared) === 'text' || suggested?.type === 'date'
          ? 'text'
          : undefined;
    const kinds = new Set(found.map((kind) => (kind === 'fits' ? fitting : kind)));
    const only = (...allowed: string[]): boolean => [...kinds].every((kind) => allowed.includes(kind ?? ''));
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

/** Whether a value is in the form of a type that SQLite has no storage class for. */
function fitsSql(column: string, suggested: Omit<Column, 'name'> | undefined, declared: string): string {
  const isText = `typeof(${column}) = 'text'`;
  // GLOB has no repetition, so a fraction is what remains once the digits after the point are trimmed.
  const hasFraction = (rest: string): string =>
    `(${rest} = '' OR (${rest} GLOB '.[0-9]*' AND length(${rest}) <= 10 AND rtrim(${rest}, '0123456789') = '.'))`;
  const isDateTime = (mark: string): string =>
    `${isText} AND ${column} GLOB '${DATE} [0-2][0-9]${MINUTES}*${mark}' AND substr(${column}, 12, 2) < '24' AND ` +
    hasFraction(`substr(${column}, 20, length(${column}) - ${19 + mark.length})`);
  switch (suggested?.temporal ?? suggested?.type) {
    case 'bool':
      return `typeof(${column}) = 'integer' AND ${column} IN (0, 1)`;
    case 'date':
      return `${isText} AND ${column} GLOB '${DATE}'`;
    case 'datetime':
      return isDateTime('');
    case 'instant':
      return isDateTime('Z');
    case 'time':
      return `${isText} AND ltrim(${column}, '-') GLOB '[0-9]*' AND ltrim(${column}, '-0123456789') GLOB '${MINUTES}*' AND ${hasFraction(`substr(${column}, instr(${column}, ':') + 6)`)}`;
    case 'double':
      return affinityOf(declared) === 'text'
        ? `${isText} AND ${column} GLOB '*[0-9]' AND ${column} NOT GLOB '*[^-.0-9]*' AND json_valid(${column})`
        : 'false';
    default:
      return 'false';
  }
}
