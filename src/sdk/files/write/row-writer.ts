import type { FormatWriter, RowEncoder, SeekableFile, WriteContext } from '../../plugin/format.js';
import {
  BadValue,
  convertBatch,
  DataxError,
  screened,
  shortTexts,
  type Batch,
  type ByteSink,
  type ColumnRules,
  type Format,
  type Rejection,
  type Rule,
  type Schema,
  type TaskContext,
  type WantedTypes,
  type WriterTask,
} from '../../plugin/index.js';
import { reportRejected } from '../../plugin/rejections.js';
import { formatNamed, noSuchFormat } from '../formats.js';
import { findCharset, type Charset } from '../text/charset.js';
import { declaredRules, declaredSchema } from './declared-columns.js';
import { inFewWrites } from './few-writes.js';
import { concatenate, framedHeader, otherNames } from './text-parts.js';

/** The schema that the encoder gets, and how the source's cells come to fit it. */
interface Plan {
  schema: Schema;
  columns: ColumnRules[];
  /** The first of those rules, which an encoder cannot take over, and whether more follow. */
  casts: ColumnRules[];
  hasMoreRules: boolean[];
  /** The header line, if it depends on the schema. */
  header?: Buffer;
}

export interface FileRows extends Required<Pick<WriterTask, 'write' | 'close' | 'abort'>> {
  /** Whether such rows can follow those written so far. */
  takes(schema: Schema): boolean;
}

/** Turns batches into the bytes of the job's format and encoding. */
export class RowWriter {
  /** What each file starts with: a byte-order mark, a header, or nothing. */
  readonly head: Buffer;
  /** The columns that the job declares for its files. */
  readonly declared?: Schema;
  private readonly charsetRules: Rule[];
  /** The next task takes over a finished one's buffers, which would otherwise pile up until a collection. */
  private readonly idleEncoders: RowEncoder[] = [];
  private readonly plans = new WeakMap<Schema, Plan>();

  private constructor(
    private readonly context: WriteContext,
    private readonly format: FormatWriter,
    /** Its files are binary, state their own schema and compress themselves. */
    readonly isContainer: boolean,
    private readonly charset: Charset,
    /** Its format has a reader too. */
    readonly isReadable: boolean,
  ) {
    const { options } = context;
    this.declared =
      format.declared ?? (options.column?.length ? declaredSchema(options.column, 'datetime') : undefined);
    this.charsetRules = charset.foreign ? [onlyCharactersOf(charset)] : [];
    for (const key of ['header', 'fieldDelimiter', 'lineDelimiter', 'nullFormat', 'table'] as const)
      this.checkCharacters(key, options[key]?.toString() ?? '');
    const { delimiter = '', recordDelimiter = '' } = options.csvWriterConfig ?? {};
    this.checkCharacters('csvWriterConfig', delimiter + recordDelimiter);
    this.head = this.inCharset(
      Buffer.concat([Buffer.from(charset.mark), this.format.head ?? Buffer.alloc(0)]),
    );
  }

  static async create(context: WriteContext): Promise<RowWriter> {
    const { fileFormat = 'text', encoding } = context.options;
    const manifest = formatNamed(context.formats, fileFormat);
    if (!manifest) throw noSuchFormat(fileFormat, 'written');
    const { container = false } = manifest;
    const format = await context.formats.load(manifest);
    const writer = (await format.writer?.(context)) ?? simpleWriter(context, format);
    return new RowWriter(
      context,
      writer,
      container,
      findCharset(container || writer.isBinary ? 'UTF-8' : encoding),
      format.reader !== undefined || format.parser !== undefined,
    );
  }

  /** Columns that the job declares are cast from text as well as from anything else. */
  get wantedTypes(): WantedTypes | undefined {
    return this.declared ? { keeps: 'none' } : this.format.wantedTypes;
  }

  get readBack(): FormatWriter['readBack'] {
    return this.format.readBack;
  }

  /** Its files are text in UTF-8. */
  get isPlainText(): boolean {
    return !this.isContainer && !this.charset.foreign;
  }

  /** Throws unless several parts can become one file. A footer in the middle would hide the rows before it. */
  assertJoinable(): void {
    if (this.format.join || !this.format.encoder().end) return;
    const problem = `the format ${this.context.options.fileFormat} cannot join the parts of a singleFile`;
    throw new DataxError(
      'CONFIG',
      `${problem}. Remove singleFile, or write from one task without checkpoints`,
    );
  }

  /** Throws if the format cannot take this schema. */
  private plan(source: Schema): Plan {
    const known = this.plans.get(source);
    if (known) return known;
    const toDeclared = this.declared && declaredRules(source, this.declared, this.context);
    const schema = this.declared ?? source;
    this.format.check?.(schema);
    if (this.context.options.header === true || this.format.writesNames)
      this.checkCharacters('a column name', schema.map(({ name }) => name).join());
    const casts: ColumnRules[] = toDeclared ?? schema.map(() => ({ rules: [] }));
    const more = schema.map((column, index) => [
      ...(toDeclared?.[index].limits ?? []),
      ...(this.format.rulesFor?.(column) ?? []),
      ...this.charsetRules,
    ]);
    const columns = casts.map((cast, index) => ({ ...cast, rules: [...cast.rules, ...more[index]] }));
    const hasMoreRules = more.map((rules) => rules.length > 0);
    const line = this.format.headerOf?.(schema);
    const plan = { schema, columns, casts, hasMoreRules, header: line && this.inCharset(line) };
    this.plans.set(source, plan);
    return plan;
  }

  /** Tests the schemas that the reader announces. Returns the one that a file without rows must be told of. */
  check(schemas: Schema[]): Schema | undefined {
    const [first, ...others] = schemas.map((schema) => this.plan(schema).header);
    if (first && this.context.options.singleFile && !others.every((header) => header?.equals(first)))
      throw otherNames();
    return (this.isContainer || first) && !this.declared ? schemas[0] : undefined;
  }

  /**
   * `expected` is the schema that the reader announced, if the format needs one for a file without rows. `sharers` is the
   * number of files that share the memory of one.
   */
  writeTo(
    sink: ByteSink,
    task: Pick<TaskContext, 'dirty'>,
    { isPart, expected, sharers = 1 }: { isPart?: boolean; expected?: Schema; sharers?: number } = {},
  ): FileRows {
    const encoder = this.idleEncoders.pop() ?? this.format.encoder();
    encoder.shareMemory?.(sharers);
    const putBytes = (bytes: Buffer): Promise<void> => sink.write(this.inCharset(bytes));
    const put = (pieces: Buffer | Buffer[]): Promise<void> =>
      Array.isArray(pieces) ? inFewWrites(pieces, putBytes) : putBytes(pieces);
    let written: Buffer | undefined;
    const putHeader = (header: Buffer): Promise<void> => {
      written = header;
      return sink.write(isPart ? framedHeader(header) : header);
    };
    const fitsHeader = ({ header }: Plan): boolean => !header || !written || header.equals(written);
    return {
      takes: (schema) => fitsHeader(this.plan(schema)) && (encoder.takes?.(this.plan(schema).schema) ?? true),
      write: async (source: Batch) => {
        const plan = this.plan(source.schema);
        const { schema, header } = plan;
        if (!fitsHeader(plan)) throw otherNames();
        if (header && !written) await putHeader(header);
        if (encoder.encodeFitting && this.charsetRules.length === 0) {
          const cast = convertBatch(source, schema, plan.casts);
          const bytes = encoder.encodeFitting(cast.batch, plan.hasMoreRules);
          if (bytes) {
            reportRejected(task, source, cast.rejected);
            return put(bytes);
          }
        }
        const { bytes, rejected } = encoded(source, plan, encoder);
        reportRejected(task, source, rejected);
        return put(bytes);
      },
      close: async () => {
        const schema = this.declared ?? expected;
        if (this.format.headerOf && !written)
          await putHeader((schema && this.plan(schema).header) ?? Buffer.alloc(0));
        if (encoder.end) await put(encoder.end(schema));
        await sink.close();
        if (encoder.isReusable) this.idleEncoders.push(encoder);
      },
      abort: () => sink.abort(),
    };
  }

  /** The rows that would be dirty, for a caller that writes the others later. A container has only its rules to say so. */
  rejectionsOf(source: Batch): Map<number, Rejection> {
    const plan = this.plan(source.schema);
    if (this.isContainer) return convertBatch(source, plan.schema, plan.columns).rejected;
    const encoder = this.idleEncoders.pop() ?? this.format.encoder();
    const { rejected } = encoded(source, plan, encoder);
    encoder.end?.();
    if (encoder.isReusable) this.idleEncoders.push(encoder);
    return rejected;
  }

  /** Writes what follows the head of a single file. */
  join(parts: AsyncIterable<SeekableFile>, sink: ByteSink): Promise<void> {
    return this.format.join?.(parts, sink) ?? concatenate(parts, sink, this.format.headerOf !== undefined);
  }

  private inCharset(utf8: Buffer): Buffer {
    return this.charset.foreign?.encode(utf8) ?? utf8;
  }

  private checkCharacters(what: string, text: string): void {
    if (this.charset.foreign?.holds(text) === false)
      throw new DataxError('CONFIG', `${what} has a character that ${this.charset.name} lacks`);
  }
}

/** The bytes of the rows that pass the rules and the encoder, and why the others do not. */
function encoded(
  source: Batch,
  { schema, columns }: Plan,
  encoder: RowEncoder,
): { bytes: Buffer | Buffer[]; rejected: Map<number, Rejection> } {
  const converted = convertBatch(source, schema, columns);
  const { rejected } = converted;
  const bytes = encoder.encode(converted.batch, (row, column, reason) =>
    rejected.set(converted.sourceRow(row), { reason, column: schema[column]?.name }),
  );
  return { bytes, rejected };
}

/** Asks the encoding about each character only once. */
function onlyCharactersOf({ name, foreign }: Charset): Rule {
  const held = new Uint8Array(0x110000);
  const rule: Rule = (bytes, start, end) => {
    for (let at = start; at < end;) {
      if (bytes[at] < 0x80 && held[bytes[at]] === 1) {
        at++;
        continue;
      }
      const length = Math.clz32(~bytes[at] << 24) || 1;
      let code = length === 1 ? bytes[at] : bytes[at] & (0x7f >> length);
      for (let i = 1; i < length; i++) code = (code << 6) | (bytes[at + i] & 0x3f);
      if (held[code] !== 1) {
        const character = bytes.toString('utf8', at, at + length);
        if (!foreign?.holds(character))
          throw new BadValue(`${name} has no "${character}". Set another encoding, such as UTF-8`);
        held[code] = 1;
      }
      at += length;
    }
    return undefined;
  };
  const holdsAscii = foreign?.holds(String.fromCharCode(...Array(0x80).keys()));
  return screened(rule, holdsAscii ? shortTexts(Infinity, { isAscii: true }) : undefined);
}

/** The writer of a format in the simple form, whose `encode` gets each cell as its type's own text. */
function simpleWriter({ options }: WriteContext, format: Format): FormatWriter {
  const encodeRow = format.encode?.bind(format);
  if (!encodeRow)
    throw new DataxError('CONFIG', `the format ${options.fileFormat} cannot be written: it has no "encode"`);
  const encoder: RowEncoder = {
    encode(batch, refuse) {
      const records: Buffer[] = [];
      for (let row = 0; row < batch.rowCount; row++) {
        try {
          records.push(Buffer.from(encodeRow(batch.row(row), batch.schema)));
        } catch (error) {
          if (!(error instanceof BadValue)) throw error;
          refuse(row, -1, error.message);
        }
      }
      return Buffer.concat(records);
    },
  };
  return { head: Buffer.from(format.head ?? ''), isBinary: format.isBinary, encoder: () => encoder };
}
