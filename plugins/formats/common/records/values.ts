// How a format that stores whole records hands over their values.

import type { Column } from 'datax-ts/plugin';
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
