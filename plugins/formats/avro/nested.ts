// Records, arrays, maps and unions of several types become JSON text.

import { BadValue } from 'datax-ts/plugin';
import { GrowingBuffer, printValue, tooLarge } from 'datax-ts/files';
import { assertText } from '../common/plain/plain-values.js';
import { toJson, type ValueType } from '../common/plain/value-types.js';
import { JSON_TEXT, STRING, withLength } from '../common/records/decoders.js';
import { Input } from '../common/records/input.js';
import type { ValueSink } from '../common/records/values.js';
import { readCount, readItemCount } from './longs.js';
import type { AvroType } from './schema.js';

const MOST_DEPTH = 1000;
const KEY = withLength(STRING, readCount);
const NULL = 'null';

export function branchOf<T>(input: Input, branches: T[]): T {
  const branch = branches[readCount(input)] as T | undefined;
  if (!branch) throw new Error('a union has a branch that its schema lacks');
  return branch;
}

/** Builds one value at a time. An item can take no bytes in the file, so the limit on the text ends a bad count. */
export class NestedText implements ValueSink {
  private readonly text = new GrowingBuffer();
  private readonly printed = new GrowingBuffer();
  private readonly flaws: string[] = [];

  constructor(private readonly maxRecordBytes: number) {}

  read(type: AvroType, input: Input, sink: ValueSink): void {
    const { text, flaws } = this;
    const start = input.at;
    text.length = flaws.length = 0;
    this.walk(type, input, 0);
    const { bytes, length, view } = text;
    if (flaws.length > 0) sink.addFlawed(flaws[0], input.bytes.subarray(start, input.at));
    else if (length === NULL.length && bytes.toString('latin1', 0, length) === NULL) sink.addNull();
    else sink.add(JSON_TEXT, new Input(bytes, 0, length, view), 0, length);
  }

  addNull(): void {
    this.write(NULL);
  }

  addFlawed(reason: string): void {
    this.flaws[0] ??= reason;
    this.addNull();
  }

  add(type: ValueType, { bytes }: Input, at: number, size: number): void {
    try {
      if (type.form) this.addPrinted(type, bytes, at, at + size);
      else this.addCell(type, bytes, at, at + size);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      this.addFlawed(error.message);
    }
  }

  private addPrinted(type: ValueType, bytes: Buffer, start: number, end: number): void {
    const { text, printed } = this;
    // An integer's text is JSON already. The sign that follows it is held to the limit.
    if (type.column.type === 'long') return printValue(type, bytes, start, end, text);
    printed.length = 0;
    printValue(type, bytes, start, end, printed);
    type.amend?.(printed.bytes, 0, printed.length);
    this.addCell(type, printed.bytes, 0, printed.length);
  }

  private addCell({ column }: ValueType, bytes: Buffer, start: number, end: number): void {
    const json = toJson(column, bytes, start, end);
    // Decoding puts this character in place of what is not UTF-8.
    if (json.includes('\ufffd')) assertText(bytes, start, end);
    this.write(json);
  }

  private write(json: string): void {
    const { text } = this;
    const size = json.length === 1 ? 1 : Buffer.byteLength(json);
    if (text.length + size > this.maxRecordBytes) throw tooLarge('a nested value', this.maxRecordBytes);
    text.reserve(size);
    if (size === 1) text.bytes[text.length] = json.charCodeAt(0);
    else text.bytes.write(json, text.length);
    text.length += size;
  }

  private walk(type: AvroType, input: Input, depth: number): void {
    if (depth > MOST_DEPTH) throw new Error(`a value is nested more than ${MOST_DEPTH} deep`);
    if (type.kind === 'scalar') return type.decoder.read(input, this);
    if (type.kind === 'union') return this.walk(branchOf(input, type.branches), input, depth + 1);
    let members = 0;
    this.write(type.kind === 'array' ? '[' : '{');
    if (type.kind === 'record')
      for (const field of type.fields) {
        this.write(`${members++ > 0 ? ',' : ''}${JSON.stringify(field.name)}:`);
        this.walk(field.type, input, depth + 1);
      }
    else
      for (let left = readItemCount(input); left > 0; left = left - 1 || readItemCount(input)) {
        if (members++ > 0) this.write(',');
        if (type.kind === 'map') {
          KEY.read(input, this);
          this.write(':');
        }
        this.walk(type.item, input, depth + 1);
      }
    this.write(type.kind === 'array' ? ']' : '}');
  }
}
