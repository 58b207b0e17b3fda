import {
  BadValue,
  DataxError,
  defineFormat,
  textRule,
  type Batch,
  type ByteSink,
  type Column,
  type Rule,
  type Schema,
} from 'datax-ts/plugin';
import {
  checkHeaderWidth,
  listedNames,
  textRules,
  type FormatWriter,
  type RowEncoder,
  type SeekableFile,
  type WriteContext,
} from 'datax-ts/files';

const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_$]*$/u;
const DIALECT_BY_QUOTE: Record<string, string | undefined> = { '`': 'mysql', '"': 'standard' };
const MYSQL_ESCAPES: Record<string, string> = {
  "'": "''",
  '\\': '\\\\',
  '\0': '\\0',
  '\r': '\\r',
  '\x1a': '\\Z',
};

interface SqlKeys {
  quoteChar?: string;
  sqlDialect?: 'mysql' | 'standard';
  commitSize: number;
}

export default defineFormat(() => ({ writer: (context: WriteContext<SqlKeys>) => new SqlWriter(context) }));

/** An INSERT for each row. A backslash escapes a quote in MySQL alone, so no way of writing one is safe in all. */
class SqlWriter implements FormatWriter {
  private readonly statementStart: (schema: Schema) => string;
  private readonly toLiteral: Rule;

  constructor(private readonly context: WriteContext<SqlKeys>) {
    const { table, header, quoteChar = '', sqlDialect = DIALECT_BY_QUOTE[quoteChar] } = context.options;
    const listed = listedNames(context.options);
    if (table === undefined || (!listed && header !== true))
      throw new DataxError(
        'CONFIG',
        'the sql format needs "table", and the names of its columns in "header"',
      );
    const quoted = (names: string[], separator: string): string =>
      names.map((name) => quoteName(name, quoteChar)).join(separator);
    const into = `INSERT INTO ${quoted(table.split('.'), '.')}`;
    this.statementStart = (schema) =>
      `${into} (${quoted(listed ?? schema.map(({ name }) => name), ',')}) VALUES(`;
    this.toLiteral = textRule((text) => {
      // eslint-disable-next-line no-control-regex -- the mysql client drops or stops at these
      if (sqlDialect === 'mysql') return `'${text.replace(/['\\\0\r\x1a]/g, (sign) => MYSQL_ESCAPES[sign])}'`;
      if (text.includes('\0')) throw new BadValue('standard SQL cannot hold a NUL character');
      if (sqlDialect === undefined && text.includes('\\'))
        throw new BadValue('databases differ about a backslash. Set "sqlDialect" to mysql or standard');
      return `'${text.replaceAll("'", "''")}'`;
    });
  }

  check(schema: Schema): void {
    checkHeaderWidth(listedNames(this.context.options), schema);
    this.statementStart(schema);
  }

  rulesFor(column: Column): Rule[] {
    return [...textRules(column, this.context), this.toLiteral];
  }

  encoder(): RowEncoder {
    const { commitSize, lineDelimiter } = this.context.options;
    const commit = `commit;${lineDelimiter}`;
    let uncommitted = 0;
    return {
      encode: (batch) => {
        const start = this.statementStart(batch.schema);
        let text = '';
        for (let row = 0; row < batch.rowCount; row++) {
          text += `${start}${literalsOf(batch, row).join(',')});${lineDelimiter}`;
          uncommitted = (uncommitted + 1) % commitSize;
          if (uncommitted === 0) text += commit;
        }
        return Buffer.from(text);
      },
      end: () => Buffer.from(uncommitted > 0 ? commit : ''),
    };
  }

  /** A part's last commit may stand in the middle of the file. */
  async join(parts: AsyncIterable<SeekableFile>, sink: ByteSink): Promise<void> {
    for await (const part of parts)
      if (part.size > 0) for await (const chunk of part.read(0, part.size)) await sink.write(chunk);
  }
}

function literalsOf(batch: Batch, row: number): string[] {
  return batch.row(row).map((cell) => cell?.toString() ?? 'NULL');
}

function quoteName(name: string, quote: string): string {
  const alreadyQuoted = /^(`[^`]+`|"[^"\\]+")$/.test(name) && (quote === '' || name.startsWith(quote));
  if (alreadyQuoted || (quote === '' && PLAIN_NAME.test(name))) return name;
  if (quote !== '') return quote + name.replaceAll(quote, quote + quote) + quote;
  throw new DataxError('CONFIG', `the name ${JSON.stringify(name)} must be quoted in SQL. Set "quoteChar"`);
}
