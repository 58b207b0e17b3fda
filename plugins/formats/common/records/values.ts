// How a format that stores whole records hands over their values.

import { isUtf8 } from 'node:buffer';
import { BadValue, withinRoom, type Column } from 'datax-ts/plugin';
import { TOP_BITS } from 'datax-ts/files';
import type { ValueType } from '../plain/value-types.js';
import { Input } from './input.js';

/** A type as its format encodes it. */
export interface Decoder {
  column: Omit<Column, 'name'>;
  /** Passes one value, and gives it to the sink. */
  read: (input: Input, sink: ValueSink) => void;
}

export interface ValueSink {
  /** The `size` bytes at `at` are a plain Parquet value. */
  add(type: ValueType, source: Input, at: number, size: number): void;
  addNull(): void;
  /** Stands for a value that no cell can hold. */
  addFlawed(reason: string, stored: Buffer): void;
}

/** Holds a number that its format encodes otherwise than Parquet does. */
export const NUMBER = new Input(Buffer.alloc(8));

export const DISCARD: ValueSink = { add() {}, addNull() {}, addFlawed() {} };

export const ALWAYS_NULL: Decoder = { column: { type: 'string' }, read: (_, sink) => sink.addNull() };

/** A sink that wants each value as a cell. */
export abstract class CellSink implements ValueSink {
  private printed = Buffer.alloc(0);

  add({ column, print, longest }: ValueType, source: Input, at: number, size: number): void {
    if (!print) {
      if (column.type !== 'string' || isText(source, at, at + size))
        this.addCell(column, source.bytes, at, at + size);
      else this.addFlawed('the text is not valid UTF-8', source.bytes.subarray(at, at + size));
      return;
    }
    if (this.printed.length < longest) this.printed = Buffer.alloc(longest);
    try {
      const end = print(source.view, at, size, this.printed, 0);
      this.addCell(column, this.printed, 0, withinRoom(this.printed, end));
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      this.addFlawed(error.message, source.bytes.subarray(at, at + size));
    }
  }

  abstract addNull(): void;
  abstract addFlawed(reason: string, stored: Buffer): void;
  protected abstract addCell(column: Decoder['column'], bytes: Buffer, start: number, end: number): void;
}

function isText({ bytes, view }: Input, start: number, end: number): boolean {
  let at = start;
  let bits = 0;
  for (; at + 4 <= end; at += 4) bits |= view.getInt32(at, true);
  for (; at < end; at++) bits |= bytes[at];
  return (bits & TOP_BITS) === 0 || isUtf8(bytes.subarray(start, end));
}
