// Turns messages into rows.

import { isUtf8 } from 'node:buffer';
import {
  BadValue,
  BatchBuilder,
  chooseCast,
  convertBatch,
  DataxError,
  MAX_RECORD_BYTES,
  type Batch,
  type ColumnRules,
  type Json,
  type PluginContext,
  type Rejection,
  type Schema,
  type TaskContext,
} from 'datax-ts/plugin';
import {
  isChosenByName,
  JsonObjectScanner,
  looseName,
  spellingsOf,
  uniqueNames,
  windowOver,
  type RowDecoder,
  type TextReader,
} from 'datax-ts/files';
import { partitionLabel } from '../client/cluster.js';
import { loadJsonLines } from '../json-lines.js';
import { Messages } from '../record-batches.js';
import { isKeyOfObject, isObject, rulesOf, type Current, type Field } from './columns.js';
import { MessageLines } from './lines.js';
import type { Piece } from './partition.js';

/** Rows without JSON are made this many at a time. */
const MOST_ROWS = 1 << 14;
const TOMBSTONE = 'it is a tombstone, which has no value. Set "tombstones" to "skip" or "row"';

export interface DecoderOptions {
  topic: string;
  missingKeyValue?: string;
  tombstones?: 'dirty' | 'skip' | 'row';
}

/** What decides the columns, beside the job. */
export interface Shape {
  /** Undefined stands for every key. */
  fields?: Field[];
  /** The keys that the first messages had. */
  keys: string[];
  /** The writer takes JSON, so a value without a type stays as it is spelt. */
  keepsJson: boolean;
}

const object = new JsonObjectScanner();

/** The keys of a message, or none unless it is a JSON object. */
export function keysOf(value: Buffer | null): string[] {
  if (!value || !isUtf8(value) || !object.scan(value, 0, value.length)) return [];
  return Array.from({ length: object.keys.count }, (_, member) => object.keyAt(member));
}

async function jsonDecoderOf(
  context: PluginContext<unknown>,
  { fields, keys, keepsJson }: Shape,
): Promise<RowDecoder | undefined> {
  const names = fields?.filter(isKeyOfObject).map(({ spec }) => spec.name) ?? keys;
  if (names.length === 0) return undefined;
  const column = fields?.map(({ entry, spec }): Json => {
    if (!keepsJson || !spec.isUntyped || !isChosenByName(spec)) return entry;
    return {
      ...(isObject(entry) ? entry : { name: entry }),
      type: 'json',
    };
  });
  const reader = (await (
    await loadJsonLines(context)
  ).reader?.({
    ...context,
    // The entries have been warned of.
    log: { ...context.log, warn() {} },
    options: {
      column,
      encoding: 'utf-8',
      decodeErrorPolicy: 'dirty',
      skipLines: 0,
      maxRecordBytes: MAX_RECORD_BYTES,
    },
    inference: { jsonKeys: keepsJson || [] },
  })) as TextReader;
  // The format takes its keys from the first line.
  const members = [...new Set(names)].map((name) => `${JSON.stringify(name)}:null`);
  return reader.openText(await windowOver(Buffer.from(`{${members.join()}}\n`), 'the keys'));
}

/** One channel's way from messages to batches. */
export class Decoder {
  readonly schema: Schema;
  private readonly lines = new MessageLines();
  private readonly current: Current = { messages: new Messages(), partition: 0, messageOf: (row) => row };
  private readonly rules: ColumnRules[];
  /** For each column that takes `missingKeyValue`, that value and the spellings of its key. */
  private readonly standIns: ({ text: string; names: string[] } | undefined)[];
  private readonly tombstoneIsRow: boolean;

  private constructor(
    private readonly context: PluginContext<DecoderOptions>,
    private readonly fields: Field[],
    private readonly json: RowDecoder | undefined,
  ) {
    const names = uniqueNames(fields.map(({ spec }, place) => spec.name ?? `column${place}`));
    const read = json?.schema ?? fields.map((_, place) => ({ name: names[place] }));
    const ownField = (place: number): Field | undefined =>
      place < fields.length && !isKeyOfObject(fields[place]) ? fields[place] : undefined;
    this.schema = read.map((column, place) => ({ type: 'string', ...column, ...ownField(place)?.spec.type }));
    this.rules = this.schema.map((column, place) => {
      const field = ownField(place);
      return { rules: field ? rulesOf(field, column, this.current, context.columnSettings) : [] };
    });
    this.standIns = fields.map((field, place) => this.standInFor(field, place));
    this.tombstoneIsRow = (context.options.tombstones ?? (this.isOfMessage ? 'row' : 'dirty')) === 'row';
  }

  static async create(context: PluginContext<DecoderOptions>, shape: Shape): Promise<Decoder> {
    return new Decoder(context, shape.fields ?? [], await jsonDecoderOf(context, shape));
  }

  /** The rows of a piece, in at least one batch. Each has the position after it. */
  *decode({ messages, position }: Piece, partition: number, task: TaskContext): Iterable<Batch> {
    const { current, lines, json } = this;
    const maxRows = task.checkpoint?.maxRows ?? Infinity;
    current.messages = messages;
    current.partition = partition;
    if (json) lines.fill(messages, this.tombstoneIsRow);
    let first = 0;
    do {
      const rejected = new Map<number, Rejection>();
      const read = first < messages.count ? this.nextRows(first, maxRows, rejected) : undefined;
      first += (read?.rowCount ?? 0) + rejected.size;
      const batch = read && this.completed(read, rejected);
      for (const [message, rejection] of [...rejected].sort(([a], [b]) => a - b))
        this.report(task, message, rejection);
      // The piece's leader epoch may be later than that of a message in its middle.
      const after =
        first < messages.count ? { topicId: position.topicId, offset: messages.offsets[first] } : position;
      yield (batch ?? new BatchBuilder(this.schema, 0).finish()).withPosition(after);
    } while (first < messages.count);
  }

  /** No column is a key of a JSON object. */
  private get isOfMessage(): boolean {
    return !this.json && this.fields.length > 0;
  }

  /** The next rows, whose `origin` has the message as its line. Those columns that are no keys are still empty. */
  private nextRows(first: number, maxRows: number, rejected: Map<number, Rejection>): Batch {
    const { json, lines } = this;
    const { messages } = this.current;
    if (json) {
      const lineOf = (batch: Batch, row: number): number => batch.origin?.(row).line ?? NaN;
      const batch = json.decode(
        lines,
        (dirty, row, rejection) => rejected.set(lineOf(dirty, row), rejection),
        maxRows,
      );
      if (!batch || first + batch.rowCount + rejected.size !== lines.line)
        throw new Error('the lines do not match the messages');
      return batch;
    }
    const builder = new BatchBuilder(this.schema, messages.text.length);
    const kept: number[] = [];
    for (
      let message = first;
      message < Math.min(messages.count, first + maxRows, first + MOST_ROWS);
      message++
    ) {
      const isRow = this.isOfMessage && (this.tombstoneIsRow || messages.spans[message * 4 + 2] >= 0);
      if (!isRow) {
        rejected.set(message, { reason: 'it is no JSON object with keys. For other messages, set "format"' });
        continue;
      }
      for (let left = this.schema.length; left > 0; left--) builder.addSpan(0, 0);
      builder.endRow();
      kept.push(message);
    }
    return builder.finish(undefined, (row) => ({ file: '', line: kept[row] }));
  }

  private completed(read: Batch, rejected: Map<number, Rejection>): Batch {
    const { current, schema } = this;
    const { origin } = read;
    const first = read.rowCount > 0 ? (origin?.(0).line ?? 0) : 0;
    current.messageOf = rejected.size === 0 ? (row) => first + row : (row) => origin?.(row).line ?? 0;
    const converted = convertBatch(this.withStandIns(read), schema, this.rules);
    for (const [row, rejection] of converted.rejected) rejected.set(current.messageOf(row), rejection);
    // A writer's dirty row names its offset when the messages are gone, so the first row after each gap is noted.
    const { batch } = converted;
    const { partition, messages } = current;
    const runs: { row: number; offset: number }[] = [];
    for (let row = 0, next = -1; row < batch.rowCount; row++) {
      const offset = messages.offsets[current.messageOf(converted.sourceRow(row))];
      if (offset !== next) runs.push({ row, offset });
      next = offset + 1;
    }
    return batch.withOrigin((row) => {
      const run = runs.findLast((one) => one.row <= row) ?? runs[0];
      return this.originOf(partition, run.offset + row - run.row);
    });
  }

  private originOf(partition: number, offset: number): { file: string; line: number; unit: string } {
    const file = partitionLabel({ name: this.context.options.topic }, partition);
    return { file, line: offset, unit: 'offset' };
  }

  private standInFor({ spec }: Field, place: number): { text: string; names: string[] } | undefined {
    const { options, columnSettings } = this.context;
    if (options.missingKeyValue === undefined || !isChosenByName(spec)) return undefined;
    const column = this.schema[place];
    let text =
      column.meaning === 'json' && spec.isUntyped
        ? JSON.stringify(options.missingKeyValue)
        : options.missingKeyValue;
    try {
      for (const rule of chooseCast(
        { name: column.name, type: 'string', format: spec.format },
        column,
        columnSettings,
      ))
        text = String(rule(Buffer.from(text), 0, Buffer.byteLength(text), 0) ?? text);
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      throw new DataxError(
        'CONFIG',
        `missingKeyValue is no value of the column "${column.name}": ${error.message}`,
      );
    }
    return { text, names: spellingsOf(spec).map(looseName) };
  }

  /** The format gives NULL both for null and for a key that is absent, so the messages with a NULL are looked at again. */
  private withStandIns(batch: Batch): Batch {
    const { standIns, current, schema } = this;
    if (!standIns.some(Boolean)) return batch;
    const nulls = new Set<number>();
    const { offsets } = batch;
    for (let row = 0; row < batch.rowCount; row++) {
      let keys: string[] | undefined;
      for (let cell = row * schema.length, column = 0; column < schema.length; cell++, column++) {
        if (offsets[cell * 2] >= 0) continue;
        const present = (keys ??= keysOf(current.messages.value(current.messageOf(row))).map(looseName));
        if (standIns[column]?.names.some((name) => present.includes(name))) nulls.add(cell);
      }
    }
    const filled = convertBatch(
      batch,
      schema,
      standIns.map((standIn) => ({ rules: [], ofNull: standIn?.text })),
    ).batch;
    const restoring = schema.map((_, column): ColumnRules => ({
      rules: [(_bytes, _start, _end, row) => (nulls.has(row * schema.length + column) ? null : undefined)],
    }));
    return nulls.size > 0 ? convertBatch(filled, schema, restoring).batch : filled;
  }

  /** A dirty row is the whole message, so that it can be sent again. */
  private report(task: TaskContext, message: number, { reason, column }: Rejection): void {
    const { messages, partition } = this.current;
    const parts = { key: messages.key(message), value: messages.value(message) };
    const schema = Object.entries(parts).map(([name, bytes]) => ({
      name,
      type: bytes && !isUtf8(bytes) ? ('bytes' as const) : ('string' as const),
    }));
    const builder = new BatchBuilder(schema, 0);
    builder.addRow(Object.values(parts));
    const origin = this.originOf(partition, messages.offsets[message]);
    const cause =
      parts.value || this.tombstoneIsRow ? reason.replace(/\bline(s?)\b/g, 'message$1') : TOMBSTONE;
    task.dirty(
      builder.finish(undefined, () => origin),
      0,
      { reason: cause, column },
    );
  }
}
