import { isUtf8 } from 'node:buffer';
import { closeSync, fdatasyncSync, fstatSync, mkdirSync, openSync, readSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { DataxError, messageOf } from '../../errors.js';
import type { Side } from '../../loader/catalog.js';
import type { Batch } from '../../record/batch.js';
import { uniqueNames, type Column, type Schema } from '../../record/column.js';
import type { Rejection } from '../../record/convert.js';
import { DATETIME_LENGTH } from '../../record/time/calendar.js';
import { formatDateTime, markedUtc, secondsOf } from '../../record/time/datetime-cell.js';
import { firstInstant, isRepeated, type TimeZone } from '../../record/time/time-zone.js';
import { appendLines, endLastLine } from '../../storage/append-lines.js';

const FORMAT_VERSION = 1;
const HEAD_BYTES = 256;

export interface DirtyFileSettings {
  path: string;
  /** When the run started. It tells apart the runs that have added to the file. */
  run: string;
}

/** `job.setting.dirtyFile`. Each task appends whole lines by itself, so rejected rows never pile up in memory. */
export class DirtyFile {
  private descriptor?: number;
  private readonly names = new WeakMap<Schema, string[]>();

  constructor(
    private readonly settings: DirtyFileSettings,
    /** The job's zone, for values that the reader has converted by it. */
    private readonly zone?: TimeZone,
  ) {}

  /** Fails now if the file cannot be written. */
  probe(): void {
    this.attempt(() => mkdirSync(dirname(this.settings.path), { recursive: true }));
    // Such as the job's own input.
    if (this.attempt(() => this.holdsOtherData())) {
      const problem = `job.setting.dirtyFile ${this.settings.path} exists and is not a dirty file`;
      throw new DataxError('CONFIG', `${problem}. Choose another path`);
    }
    const descriptor = this.open();
    this.attempt(() => endLastLine(descriptor));
    this.close();
  }

  lineFor(side: Side, split: string, batch: Batch, row: number, { column, reason, raw }: Rejection): string {
    const names = this.names.get(batch.schema) ?? uniqueNames(batch.schema.map(({ name }) => name));
    this.names.set(batch.schema, names);
    const cells = batch.schema.map((source, index) =>
      storedCell(batch.cellBytes(row, index), source, this.zone),
    );
    // Written by hand, since an object would put names such as "2024" first.
    const values = cells.map(
      ({ value }, index) => `${JSON.stringify(names[index])}:${JSON.stringify(value)}`,
    );
    const head = JSON.stringify({
      version: FORMAT_VERSION,
      run: this.settings.run,
      origin: batch.origin?.(row) ?? { split },
      side,
      column: column ?? null,
      reason,
      raw,
      types: cells.map(({ type }) => type),
    });
    return `${head.slice(0, -1)},"values":{${values.join(',')}}}\n`;
  }

  add(line: string): void {
    const descriptor = this.open();
    this.attempt(() => appendLines(descriptor, Buffer.from(line)));
  }

  close(): void {
    const { descriptor } = this;
    if (descriptor === undefined) return;
    this.descriptor = undefined;
    this.attempt(() => {
      if (fstatSync(descriptor).isFile()) fdatasyncSync(descriptor);
      closeSync(descriptor);
    });
  }

  private holdsOtherData(): boolean {
    if (!statSync(this.settings.path, { throwIfNoEntry: false })?.isFile()) return false;
    const head = Buffer.alloc(HEAD_BYTES);
    const descriptor = openSync(this.settings.path, 'r');
    const text = head.toString('utf8', 0, readSync(descriptor, head));
    closeSync(descriptor);
    return text.trim() !== '' && !/^\s*\{.*"version"/s.test(text);
  }

  private open(): number {
    // It holds the rows in full, so it is its owner's alone.
    return (this.descriptor ??= this.attempt(() => openSync(this.settings.path, 'a+', 0o600)));
  }

  private attempt<T>(work: () => T): T {
    try {
      return work();
    } catch (error) {
      throw new DataxError(
        'IO',
        `cannot write job.setting.dirtyFile ${this.settings.path}: ${messageOf(error)}`,
      );
    }
  }
}

/** Bytes, and text that is not valid UTF-8, are in base64. */
function storedCell(
  bytes: Buffer | null,
  column: Column,
  zone?: TimeZone,
): { type: string; value: string | null } {
  const type = column.type === 'date' ? (column.temporal ?? 'datetime') : column.type;
  if (!bytes) return { type, value: null };
  if (type === 'bytes' || !isUtf8(bytes)) return { type: 'bytes', value: bytes.toString('base64') };
  const original = zone && column.viaJobZone === 'all' ? beforeJobZone(bytes, column, zone) : undefined;
  return {
    type,
    value: original ?? (type === 'instant' ? markedUtc(bytes, 0, bytes.length) : bytes.toString()),
  };
}

/** The clock of an instant, or the instant of a clock, as the source gave it. A target with its own zone needs that. */
function beforeJobZone(
  bytes: Buffer,
  { temporal = 'datetime', hasSecondPass }: Column,
  zone: TimeZone,
): string | undefined {
  if (temporal !== 'instant' && temporal !== 'datetime') return undefined;
  const seconds = secondsOf(bytes, 0, bytes.length);
  if (Number.isNaN(seconds)) return undefined;
  const fraction = bytes.toString('latin1', DATETIME_LENGTH);
  if (temporal === 'instant') return formatDateTime(seconds + zone(seconds)) + fraction;
  if (hasSecondPass && isRepeated(zone, seconds)) return undefined;
  const instant = firstInstant(zone, seconds);
  return Number.isNaN(instant) ? undefined : `${formatDateTime(instant)}${fraction}Z`;
}
