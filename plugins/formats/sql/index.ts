import {
  DataxError,
  defineFormat,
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
import { escapeForMysql, refuseUnsafe, StatementEncoder } from './statements.js';

const PLAIN_NAME = /^[\p{L}_][\p{L}\p{N}_$]*$/u;
const DIALECT_BY_QUOTE: Record<string, string | undefined> = { '`': 'mysql', '"': 'standard' };

interface SqlKeys {
  quoteChar?: string;
  sqlDialect?: 'mysql' | 'standard';
  commitSize: number;
}

export default defineFormat(() => ({ writer: (context: WriteContext<SqlKeys>) => new SqlWriter(context) }));

/** An INSERT for each row. A backslash escapes a quote in MySQL alone, so no way of writing one is safe in all. */
class SqlWriter implements FormatWriter {
  private readonly statementStart: (schema: Schema) => string;
  private readonly escape: Rule;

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
    this.escape = sqlDialect === 'mysql' ? escapeForMysql : refuseUnsafe(sqlDialect === 'standard');
  }

  check(schema: Schema): void {
    checkHeaderWidth(listedNames(this.context.options), schema);
    this.statementStart(schema);
  }

  rulesFor(column: Column): Rule[] {
    const rules = textRules(column, this.context);
    return ['long', 'double', 'bool'].includes(column.type) ? rules : [...rules, this.escape];
  }

  encoder(): RowEncoder {
    const { commitSize, lineDelimiter } = this.context.options;
    return new StatementEncoder(this.statementStart, lineDelimiter, commitSize);
  }

  /** A part's last commit may stand in the middle of the file. */
  async join(parts: AsyncIterable<SeekableFile>, sink: ByteSink): Promise<void> {
    for await (const part of parts)
      if (part.size > 0) for await (const chunk of part.read(0, part.size)) await sink.write(chunk);
  }
}

function quoteName(name: string, quote: string): string {
  const alreadyQuoted = /^(`[^`]+`|"[^"\\]+")$/.test(name) && (quote === '' || name.startsWith(quote));
  if (alreadyQuoted || (quote === '' && PLAIN_NAME.test(name))) return name;
  if (quote !== '') return quote + name.replaceAll(quote, quote + quote) + quote;
  throw new DataxError('CONFIG', `the name ${JSON.stringify(name)} must be quoted in SQL. Set "quoteChar"`);
}
