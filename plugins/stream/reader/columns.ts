import {
  BatchBuilder,
  chooseCast,
  convertBatch,
  DataxError,
  formatDateTime,
  MAX_RECORD_BYTES,
  secondsOf,
  type Cell,
  type Column,
  type ColumnSettings,
  type ColumnType,
} from 'datax-ts/plugin';

export interface ColumnOptions {
  type: ColumnType;
  value?: string;
  random?: string;
  incr?: unknown;
  dateFormat: string;
}

interface GeneratedColumn {
  column: Column;
  next: () => Cell;
}

const ALPHANUMERICS = Buffer.from('ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789');

export function defineColumn(
  options: ColumnOptions,
  index: number,
  settings: ColumnSettings,
): GeneratedColumn {
  const { type, value, random, dateFormat } = options;
  let column: Column = { name: `column${index}`, type };
  const refuse = (problem: string): never => {
    throw new DataxError('CONFIG', `column[${index}]: ${problem}`);
  };
  if (options.incr !== undefined) refuse('"incr" is not supported. Use "value" or "random"');
  const toCell = (text: string): Buffer => {
    const builder = new BatchBuilder([{ name: column.name, type: 'string' }]);
    builder.addRow([text]);
    const rules = chooseCast({ ...builder.schema[0], format: dateFormat }, column, settings);
    const { batch, rejected } = convertBatch(builder.finish(), [column], [{ rules }]);
    // A date with an offset leaves a note on its column.
    [column] = batch.schema;
    return Buffer.from(
      rejected.size > 0
        ? refuse(`"${text}" is no ${type}: ${rejected.get(0)?.reason}`)
        : (batch.cell(0, 0) ?? ''),
    );
  };

  if (value !== undefined && (value.trim() !== '' || random === undefined)) {
    const constant = toCell(value);
    return { column, next: () => constant };
  }
  const bounds = random?.split(',').map((bound) => bound.trim()) ?? refuse('it needs "value" or "random"');
  const toNumber = (bound: string): number => {
    if (type !== 'date') return /^-?\d{1,15}$/.test(bound) ? Number(bound) : NaN;
    const cell = toCell(bound);
    return secondsOf(cell, 0, cell.length);
  };
  const [low, high] = bounds.length === 2 ? bounds.map(toNumber) : [NaN, NaN];
  const isLength = type === 'string' || type === 'bytes';
  const ordered = type === 'bool' ? low >= 0 && high >= 0 : low <= high;
  if (!ordered || (isLength && (low < 0 || high > MAX_RECORD_BYTES))) {
    refuse(
      `"random" must be "a,b" with ${type === 'date' ? 'dates' : 'whole numbers'} and a ≤ b, not "${random}"`,
    );
  }
  return { column, next: randomCells(type, low, high) };
}

function randomCells(type: ColumnType, low: number, high: number): () => Cell {
  const between = (): number => low + Math.floor(Math.random() * (high - low + 1));
  switch (type) {
    case 'long':
      return () => String(between());
    case 'double':
      return () => String(low + Math.random() * (high - low + 1));
    case 'date':
      return () => formatDateTime(between());
    case 'bool':
      return () => String(Math.random() * (low + high) >= low);
    default:
      return () => {
        const text = Buffer.allocUnsafe(between());
        for (let i = 0; i < text.length; i++)
          text[i] = ALPHANUMERICS[Math.floor(Math.random() * ALPHANUMERICS.length)];
        return text;
      };
  }
}
