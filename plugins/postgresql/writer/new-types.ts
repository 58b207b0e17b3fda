import type { Column } from 'datax-ts/plugin';
import { integerDigits, signedBits, unlessRefused, type NewType } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { quoteText } from '../syntax.js';
import { DIALECT } from '../types.js';

const LONGEST_VARCHAR = 16383;
const LONGEST_NAME = 63;
const SYSTEM_COLUMNS = ['tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid'];

export function nameProblem(name: string, kind: 'table' | 'column'): string | undefined {
  if (kind === 'column' && SYSTEM_COLUMNS.includes(name)) return 'is that of a system column';
  if (name.includes('\0')) return 'has a NUL character';
  return Buffer.byteLength(name) > LONGEST_NAME
    ? `is longer than ${LONGEST_NAME} bytes, and the server would cut it`
    : undefined;
}

/** A PostgreSQL source keeps its own declarations, where the target has those types too. */
export async function newTypes(connection: Connection, columns: readonly Column[]): Promise<NewType[]> {
  const types: NewType[] = [];
  for (const column of columns) {
    const own = column.dialect === DIALECT ? column.declared : undefined;
    const found =
      own !== undefined &&
      (await connection
        .query(`SELECT FROM pg_type WHERE oid = to_regtype(${quoteText(own)}) AND typtype <> 'p'`)
        .catch(unlessRefused));
    types.push({ sql: found && found.length > 0 ? own : foreignType(column) });
  }
  return types;
}

function foreignType(column: Column): string {
  const { type, meaning, precision, scale, float, length = Infinity, temporal = 'datetime' } = column;
  if (meaning === 'bits') return `bit(${length})`;
  switch (type) {
    case 'bool':
      return 'boolean';
    case 'bytes':
      return 'bytea';
    case 'long': {
      const bits = signedBits(column);
      return bits <= 16
        ? 'smallint'
        : bits <= 32
          ? 'integer'
          : bits <= 64
            ? 'bigint'
            : `numeric(${integerDigits(column)})`;
    }
    case 'double':
      if (float) return float === 32 ? 'real' : 'double precision';
      return precision === undefined || scale === undefined ? 'numeric' : `numeric(${precision},${scale})`;
    case 'string':
      if (meaning === 'json' || meaning === 'uuid') return meaning;
      // Only a table's own column is sure to keep to its length.
      return column.declared !== undefined && length > 0 && length < LONGEST_VARCHAR
        ? `varchar(${length})`
        : 'text';
    case 'date':
      if (temporal === 'time' && column.range?.join() === '00:00:00,24:00:00') return 'time';
      // Elsewhere a time may be negative, or longer than a day.
      return { date: 'date', time: 'interval', datetime: 'timestamp', instant: 'timestamptz' }[temporal];
  }
}
