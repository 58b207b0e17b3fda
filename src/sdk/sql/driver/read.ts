// Streams a query through a driver, and brings each value into its canonical text.

import { isUtf8 } from 'node:buffer';
import { formatDecimal, parseDecimal, plainScale, SURE_DIGITS } from '../../../record/decimal.js';
import { formatDateTime, isCanonical, secondsOf } from '../../../record/time/datetime-cell.js';
import { parseOffset } from '../../../record/time/time-zone.js';
import { formatFloat32, formatFloat64 } from '../../../record/values/float.js';
import {
  BadValue,
  BatchBuilder,
  DataxError,
  type Batch,
  type Cell,
  type Column,
  type Rule,
  type Schema,
} from '../../plugin/index.js';
import { convertOrReport } from '../../plugin/rejections.js';
import { textRule } from '../../../record/convert.js';
import type { ReadRequest } from '../reader/dialect.js';
import { notAQuery } from '../session.js';
import type { Syntax } from '../syntax.js';
import type { DriverSession } from './session.js';
import type { Types } from './types.js';

const FLOAT = /^(NaN|-?Infinity|-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d{1,3})?)$/;
const TIME = /^-?\d{2,3}:[0-5]\d:[0-5]\d(\.\d{1,9})?$/;
const MOMENT = /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))? ?(Z|[+-][\d:]+)?$/;
const DATE_SCALE = 3;

export async function describeQuery(session: DriverSession, sql: string, types: Types): Promise<Schema> {
  const fields = await session.call(sql, (driver) => driver.describe(sql));
  if (fields.length === 0) throw notAQuery();
  return fields.map(({ name, type: declared }) => {
    types.of({ name, declared }, '. Select it with a CAST to text');
    return types.column(name, declared) as Column;
  });
}

export async function* readRows(
  session: DriverSession,
  request: ReadRequest,
  types: Types,
  syntax: Syntax,
): AsyncIterable<Batch> {
  const schema = await describeQuery(session, request.sql, types);
  const columns = schema.map((column) => ({ rules: canonicalRules(column) }));
  const given = schema.map(({ name, type }): Column => ({ name, type: type === 'bytes' ? type : 'string' }));
  for await (const rows of session.stream(exactSql(request, schema, types, syntax))) {
    for (let next = 0; next < rows.length;) {
      const builder = new BatchBuilder(given);
      for (; next < rows.length && !builder.full; next++) {
        for (const [index, value] of rows[next].entries()) builder.addCell(cellOf(value, schema[index]));
        builder.endRow();
      }
      yield convertOrReport(builder.finish(), schema, columns, request.task);
    }
  }
}

/** The query inside another, if a type has a `select`. The order goes outside, since no subquery need keep its own. */
function exactSql({ sql, unordered }: ReadRequest, schema: Schema, types: Types, syntax: Syntax): string {
  const selects = schema.map((column) => types.of(column).select);
  if (!selects.some(Boolean)) return sql;
  const names = schema.map(({ name }) => name.toLowerCase());
  const odd = schema.find((_, index) => names[index] === '' || names.indexOf(names[index]) < index);
  if (odd)
    throw new DataxError(
      'SCHEMA',
      `each column that is read needs a name of its own, and "${odd.name}" is none. Give it an alias`,
    );
  const inner = schema.map(({ name }) => `datax_rows.${syntax.quoteName(name)}`);
  const list = inner.map((column, index) => `${selects[index]?.(column) ?? column} AS datax_${index}`);
  const order = unordered ? ` ORDER BY ${unordered.keyIndexes.map((index) => inner[index]).join(', ')}` : '';
  return `SELECT ${list.join(', ')} FROM (${syntax.bare(unordered?.sql ?? sql)}\n) datax_rows${order}`;
}

/** Fails for a value whose JavaScript type may have cost it digits, or its zone. */
function cellOf(
  value: unknown,
  { name, type, float, precision = Infinity, temporal, scale = Infinity, declared }: Column,
): Cell {
  if (value === null || value === undefined) return null;
  if (value instanceof Uint8Array) return value;
  if (typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  // Half of a surrogate pair would become U+FFFD. As a byte that is not UTF-8, it makes its row dirty.
  if (typeof value === 'string')
    return /\p{Cs}/u.test(value) ? Buffer.concat([Buffer.from(value), Buffer.of(0xff)]) : value;
  if (typeof value === 'number') {
    if (float === 32 && Math.fround(value) === value) return formatFloat32(value);
    const isExact =
      type === 'double' && !float
        ? precision <= SURE_DIGITS[64]
        : type !== 'long' || Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    if (isExact) return formatFloat64(value);
  }
  if (
    value instanceof Date &&
    temporal === 'instant' &&
    scale <= DATE_SCALE &&
    !Number.isNaN(value.getTime())
  )
    return value.toISOString();
  throw new DataxError(
    'PLUGIN',
    `the driver gives "${name}" (${declared}) as a JavaScript ${value.constructor?.name ?? 'object'}, which may not be its exact value. That type needs a "select" that gives its text`,
  );
}

const requireUtf8: Rule = (bytes, start, end) =>
  isUtf8(bytes.subarray(start, end)) ? undefined : refuse('valid text');

const toBool = textRule((text) =>
  /^(true|1)$/.test(text) ? 'true' : /^(false|0)$/.test(text) ? 'false' : refuse('a boolean'),
);

function canonicalRules(column: Column): Rule[] {
  switch (column.type) {
    case 'bytes':
      return [];
    case 'string':
      return [requireUtf8];
    case 'bool':
      return [toBool];
    case 'date':
      return [textRule((text) => (/^-?infinity$/.test(text) ? undefined : canonicalTime(text, column)))];
    default:
      return [numberRule(column)];
  }
}

function numberRule({ type }: Column): Rule {
  return (bytes, start, end) => {
    const scale = plainScale(bytes, start, end);
    if (scale === 0 || (scale > 0 && type === 'double')) return undefined;
    const text = bytes.toString('latin1', start, end);
    if (type === 'double' && FLOAT.test(text)) return undefined;
    const number = parseDecimal(text);
    return type === 'long' && number.fraction ? refuse('an integer') : formatDecimal(number);
  };
}

function canonicalTime(text: string, { name, temporal = 'datetime' }: Column): string {
  if (temporal === 'time') return TIME.test(text) ? text : refuse('a time');
  const [, day, time, fraction, zone] = MOMENT.exec(temporal === 'date' ? `${text} 00:00:00` : text) ?? [];
  const clock = Buffer.from(`${day} ${time}`);
  if (!isCanonical(clock, 0, clock.length)) refuse('a date of the years 0 to 9999');
  if (temporal === 'date') return day;
  if ((zone === undefined) === (temporal === 'instant'))
    throw new DataxError(
      'PLUGIN',
      `the driver gives the ${temporal} "${name}" ${zone ? 'with' : 'without'} an offset, so its zone is not known. That type needs another "select"`,
    );
  const offset =
    zone === undefined || zone === 'Z' ? 0 : (parseOffset(zone) ?? refuse('a time with a valid offset'));
  return formatDateTime(secondsOf(clock, 0, clock.length) - offset, fraction);
}

function refuse(expected: string): never {
  throw new BadValue(`the value is not ${expected}`);
}
