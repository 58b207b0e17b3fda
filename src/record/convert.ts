import { brand } from '../brand.js';
import { Batch, originOfKept } from './batch.js';
import type { Cell, Schema } from './column.js';
import { screenBatch, type Screening } from './screens.js';
import { withZonesNoted } from './time/via-job-zone.js';

/** Why a row is dirty. */
export interface Rejection {
  reason: string;
  column?: string;
  /** The record as its file has it, if the row's cells may not hold all of it. */
  raw?: string;
}

/** Thrown by a {@link Rule} to make its row dirty. */
export class BadValue extends Error {
  constructor(...details: Parameters<ErrorConstructor>) {
    // A file may have millions of bad cells, and a stack trace costs many times what reading one does.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(...details);
    Error.stackTraceLimit = stackTraceLimit;
  }
}

brand(BadValue, 'BadValue');

/**
 * Looks at one non-NULL cell and returns its replacement, or `undefined` to keep it. The replacement is
 * copied at once, so it may be a reused buffer.
 */
export type Rule = (bytes: Buffer, start: number, end: number, row: number) => Cell | undefined;

export interface ColumnRules {
  /** The rules, applied in order, each to the result of the one before. */
  rules: Rule[];
  /** The text that a NULL becomes. It does not go through the rules. */
  ofNull?: string;
  /** Makes a NULL dirty. */
  onNull?: BadValue;
}

export interface Converted {
  batch: Batch;
  /** For a row of `batch`, its index in the batch it came from. */
  sourceRow(row: number): number;
  rejected: Map<number, Rejection>;
}

/** Wraps a rule that works on text. That is simple, but costs a string for each cell. */
export function textRule(convert: (text: string) => Cell | undefined): Rule {
  return (bytes, start, end) => convert(bytes.toString('utf8', start, end));
}

/**
 * Applies rules to a batch and leaves out the rows they reject. The result has `schema`, which may omit
 * trailing columns, and shares the source's memory: only replaced cells are written, after the existing bytes.
 */
export function convertBatch(source: Batch, schema: Schema, columns: readonly ColumnRules[]): Converted {
  const { rowCount, memory, position, origin } = source;
  const rejected = new Map<number, Rejection>();
  const hasRules = ({ rules, onNull, ofNull }: ColumnRules): boolean =>
    rules.length > 0 || (onNull ?? ofNull) !== undefined;
  if (schema.length === source.schema.length && !columns.some(hasRules)) {
    return {
      batch: new Batch(schema, rowCount, memory, source.offsets, position, origin),
      sourceRow: (row) => row,
      rejected,
    };
  }

  // Dirty rows come one at a time, and the kernel would need a copy of all that lies between a row's cells.
  const { screenings, offsets: replaced } = screenBatch(source, rowCount > 1 ? columns : []);
  const unsettled = [...columns.keys()].filter(
    (column) => hasRules(columns[column]) && !isSettled(columns[column], screenings[column]),
  );
  const isSameWidth = schema.length === source.schema.length;
  const reusable = isSameWidth && (replaced ?? (unsettled.length === 0 && source.offsets));
  const offsets = reusable || copyOffsets(source, replaced ?? source.offsets, schema.length);
  const batch = new Batch(schema, rowCount, memory, offsets, position, origin);
  for (const column of unsettled) convertColumn(batch, column, columns[column], screenings[column], rejected);
  const noted = withZonesNoted(schema, (column) => columns.at(column)?.rules ?? []);
  if (rejected.size === 0) {
    const whole = new Batch(noted, rowCount, memory, batch.offsets, position, origin);
    return { batch: whole, sourceRow: (row) => row, rejected };
  }

  const stride = schema.length * 2;
  const kept: number[] = [];
  for (let row = 0; row < rowCount; row++) {
    if (rejected.has(row)) continue;
    batch.offsets.copyWithin(kept.length * stride, row * stride, (row + 1) * stride);
    kept.push(row);
  }
  const compact = new Batch(noted, kept.length, memory, batch.offsets, position, originOfKept(origin, kept));
  return { batch: compact, sourceRow: (row) => kept[row], rejected };
}

function isSettled({ rules, onNull, ofNull }: ColumnRules, screening: Screening | undefined): boolean {
  if (!screening || screening.steps || screening.stepCount < rules.length) return false;
  return !screening.hasNulls || (onNull ?? ofNull) === undefined;
}

function copyOffsets(source: Batch, from: Int32Array, width: number): Int32Array {
  const sourceStride = source.schema.length * 2;
  const stride = width * 2;
  const copy = source.memory.offsets(source.rowCount * stride);
  if (stride === sourceStride) {
    copy.set(from.subarray(0, source.rowCount * stride));
    return copy;
  }
  for (let row = 0; row < source.rowCount; row++) {
    for (let i = 0; i < stride; i++) copy[row * stride + i] = from[row * sourceStride + i];
  }
  return copy;
}

function convertColumn(
  batch: Batch,
  column: number,
  { rules, onNull, ofNull }: ColumnRules,
  screening: Screening | undefined,
  rejected: Map<number, Rejection>,
): void {
  const { steps, stepCount = 0 } = screening ?? {};
  const { offsets, memory, rowCount } = batch;
  const stride = batch.schema.length * 2;
  const hasRejected = rejected.size > 0;
  for (let row = 0, at = column * 2; row < rowCount; row++, at += stride) {
    if (hasRejected && rejected.has(row)) continue;
    try {
      for (let i = steps ? steps[row] : stepCount; i < rules.length && offsets[at] >= 0; i++) {
        const replacement = rules[i](memory.bytes, offsets[at], offsets[at + 1], row);
        if (replacement === undefined) continue;
        if (replacement === null) {
          offsets[at] = offsets[at + 1] = -1;
          continue;
        }
        offsets[at] = memory.used;
        memory.append(replacement);
        offsets[at + 1] = memory.used;
      }
      if (offsets[at] >= 0) continue;
      if (onNull) throw onNull;
      if (ofNull === undefined) continue;
      offsets[at] = memory.used;
      memory.append(ofNull);
      offsets[at + 1] = memory.used;
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      rejected.set(row, { reason: error.message, column: batch.schema[column].name });
    }
  }
}
