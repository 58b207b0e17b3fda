import { BadValue, convertBatch, DataxError, type ByteSink } from 'datax-ts/plugin';
import type { Batch, ColumnRules, Rule, Schema, TaskContext, WriterTask } from 'datax-ts/plugin';
import { reportRejected } from '../../values/rejections.js';
import { findCharset, type Charset } from '../text/charset.js';
import { declaredRules, declaredSchema } from './declared-columns.js';
import type { Encoded, OutputFormat, RowEncoder } from './format.js';
import type { WriteContext } from './options.js';

/** The schema that the encoder gets, and how the source's cells come to fit it. */
interface Plan {
  schema: Schema;
  columns: ColumnRules[];
}

export interface FileRows extends Required<Pick<WriterTask, 'write' | 'close' | 'abort'>> {
  /** Whether such rows can follow those written so far. */
  takes(schema: Schema): boolean;
}

/** Turns batches into the bytes of the job's format and encoding. */
export class RowWriter {
  /** What each file starts with: a byte-order mark, a header, or nothing. */
  readonly head: Buffer;
  private readonly declared?: Schema;
  private readonly charsetRules: Rule[];
  /** The next task takes over a finished one's buffers, which would otherwise pile up until a collection. */
  private readonly idleEncoders: RowEncoder[] = [];
  private readonly plans = new WeakMap<Schema, Plan>();

  private constructor(
    private readonly context: WriteContext,
    readonly format: OutputFormat,
    private readonly charset: Charset,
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

  static create(context: WriteContext, format: OutputFormat): RowWriter {
    const isBinary = format.isContainer ?? context.format?.isBinary;
    return new RowWriter(context, format, findCharset(isBinary ? 'UTF-8' : context.options.encoding));
  }

  /** It throws if the format cannot take this schema. */
  plan(source: Schema): Plan {
    const known = this.plans.get(source);
    if (known) return known;
    const toDeclared = this.declared && declaredRules(source, this.declared, this.context);
    const schema = this.declared ?? source;
    this.format.check(schema);
    const { fileFormat, header } = this.context.options;
    if (fileFormat === 'jsonl' && !header?.length)
      this.checkCharacters('a column name', schema.map(({ name }) => name).join());
    const columns = schema.map((column, index) => ({
      ...toDeclared?.[index],
      rules: [...(toDeclared?.[index].rules ?? []), ...this.format.rulesFor(column), ...this.charsetRules],
    }));
    this.plans.set(source, { schema, columns });
    return { schema, columns };
  }

  /** `expected` is the schema that the reader announced, if the format needs one for a file without rows. */
  writeTo(sink: ByteSink, task: TaskContext, expected?: Schema): FileRows {
    const encoder = this.idleEncoders.pop() ?? this.format.encoder();
    const put = async (encoded: Encoded): Promise<void> => {
      for (const bytes of [encoded].flat()) await sink.write(this.inCharset(bytes));
    };
    return {
      takes: (schema) => encoder.takes?.(this.plan(schema).schema) ?? true,
      write: (source: Batch) => {
        const { schema, columns } = this.plan(source.schema);
        const converted = convertBatch(source, schema, columns);
        const { rejected } = converted;
        const bytes = encoder.encode(converted.batch, (row, column, reason) =>
          rejected.set(converted.sourceRow(row), {
            reason,
            column: schema[column]?.name,
          }),
        );
        reportRejected(task, source, rejected);
        return put(bytes);
      },
      close: async () => {
        if (encoder.end) await put(encoder.end(this.declared ?? expected));
        await sink.close();
        this.idleEncoders.push(encoder);
      },
      abort: () => sink.abort(),
    };
  }

  private inCharset(utf8: Buffer): Buffer {
    return this.charset.foreign?.encode(utf8) ?? utf8;
  }

  private checkCharacters(what: string, text: string): void {
    if (this.charset.foreign?.holds(text) === false)
      throw new DataxError('CONFIG', `${what} has a character that ${this.charset.name} lacks`);
  }
}

/** Asks the encoding about each character only once. */
function onlyCharactersOf({ name, foreign }: Charset): Rule {
  const held = new Uint8Array(0x110000);
  return (bytes, start, end) => {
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
}
