/** A word, a quoted text or a single sign of some SQL, and where it starts. */
export interface Token {
  text: string;
  index: number;
}

/** A table's name as the database reads it. */
export interface TableName {
  /** Set only under `hasCatalogs`. */
  catalog?: string;
  /** In MySQL, the database. */
  schema?: string;
  name: string;
  /** Quoted, so that no name can become SQL. */
  sql: string;
}

/** Where a database's SQL differs from the usual. */
export interface SyntaxRules {
  /** Opens a quoted name. The default is `"`. */
  quote?: '"' | '`' | '[';
  /** Matches a name in any of the quotes that the database takes. */
  quotedName?: RegExp;
  /** Matches a string literal. */
  text?: RegExp;
  /** Writes a string literal. The default doubles each `'`, which is not safe where a backslash escapes. */
  quoteText?: (text: string) => string;
  /** Matches the start of a comment that runs to the end of its line. The default is `--`. */
  lineComment?: RegExp;
  /** A carriage return ends such a comment too. */
  endsCommentAtReturn?: boolean;
  /** A block comment may hold others. */
  nestsComments?: boolean;
  /** The case in which the database reads a name without quotes, if it changes it. */
  foldsNames?: 'lower' | 'upper';
  /** A table's name may have three parts: `catalog.schema.table`. */
  hasCatalogs?: boolean;
  /** Limits a SELECT, which may end in ORDER BY, to its first rows. The default appends LIMIT. */
  limit?: (select: string, rows: number) => string;
  /** The function that takes a text, a start and a length. The default is `substr`. */
  substring?: string;
}

const QUOTED_NAMES = { '"': /"(?:[^"]|"")+"/, '`': /`(?:[^`]|``)+`/, '[': /\[(?:[^\]]|\]\])+\]/ };

/** The little that the kit must know of a database's SQL, to quote names and to read the job's statements. */
export class Syntax {
  readonly quoteText: (text: string) => string;
  readonly limit: (select: string, rows: number) => string;
  readonly substring: string;
  private readonly token: RegExp;
  private readonly quoted: RegExp;
  private readonly qualified: RegExp;

  constructor(private readonly rules: SyntaxRules = {}) {
    this.quoteText = rules.quoteText ?? ((text) => `'${text.replaceAll("'", "''")}'`);
    this.limit = rules.limit ?? ((select, rows) => `${select} LIMIT ${rows}`);
    this.substring = rules.substring ?? 'substr';
    const quoted = (rules.quotedName ?? QUOTED_NAMES[rules.quote ?? '"']).source;
    const text = (rules.text ?? /'[^']*'/).source;
    const comment = (rules.lineComment ?? /--/).source;
    const restOfLine = (rules.endsCommentAtReturn ? /[^\r\n]*/ : /[^\n]*/).source;
    this.token = new RegExp(
      String.raw`/\*|(?<comment>(?:${comment})${restOfLine})|${text}|${quoted}|[\p{L}\p{N}_$@]+|\S`,
      'gu',
    );
    this.quoted = new RegExp(`^(?:${quoted})$`);
    const part = `${quoted}|(?!${quoted})[^\\s.\`"]+`;
    const catalog = rules.hasCatalogs ? `(?:(?<catalog>${part})\\.)?` : '';
    this.qualified = new RegExp(`^(?:${catalog}(?<schema>${part})\\.)?(?<name>${part})$`);
  }

  /** Words, quoted texts and single signs, without comments. */
  tokensOf(sql: string): Token[] {
    return this.scan(sql).flatMap(({ isComment, ...token }) => (isComment ? [] : [token]));
  }

  /** A comment without an end is a token, so that the server still gets to refuse it. */
  private scan(sql: string): (Token & { isComment: boolean })[] {
    const { token } = this;
    const tokens = [];
    for (let match; (match = token.exec(sql));) {
      const { index } = match;
      let isComment = match.groups?.comment !== undefined;
      if (match[0] === '/*') {
        const end = this.endOfComment(sql, token.lastIndex);
        isComment = end !== undefined;
        token.lastIndex = end ?? sql.length;
      }
      tokens.push({ text: sql.slice(index, token.lastIndex), index, isComment });
    }
    return tokens;
  }

  private endOfComment(sql: string, from: number): number | undefined {
    const mark = this.rules.nestsComments ? /\/\*|\*\//g : /\*\//g;
    mark.lastIndex = from;
    for (let depth = 1, match; (match = mark.exec(sql));) {
      depth += match[0] === '/*' ? 1 : -1;
      if (depth === 0) return mark.lastIndex;
    }
    return undefined;
  }

  /** The tokens of each statement. */
  statementsOf(sql: string): Token[][] {
    const statements: Token[][] = [[]];
    for (const token of this.tokensOf(sql)) {
      if (token.text === ';') statements.push([]);
      else statements[statements.length - 1].push(token);
    }
    return statements.filter((tokens) => tokens.length > 0);
  }

  /** A query without the semicolon and comments at its end, so that it can stand inside another. */
  bare(sql: string): string {
    // MySQL, whose names are in backticks, runs what stands in such a comment.
    const isRun = (comment: string): boolean => this.rules.quote === '`' && /^\/\*M?!/.test(comment);
    const last = this.scan(sql).findLast(({ text, isComment }) =>
      isComment ? isRun(text) : text !== ';' && text !== '；',
    );
    return last ? sql.slice(0, last.index + last.text.length).trim() : sql;
  }

  readonly quoteName = (name: string): string => {
    const { quote = '"' } = this.rules;
    const end = quote === '[' ? ']' : quote;
    return quote + name.replaceAll(end, end + end) + end;
  };

  /** A name as the job gives it, without any quotes around it. */
  unquoteName(name: string): string {
    if (!this.quoted.test(name)) return name;
    const quote = name[name.length - 1];
    return name.slice(1, -1).replaceAll(quote + quote, quote);
  }

  /** The name that the database would read there. */
  readName(text: string): string {
    if (this.quoted.test(text)) return this.unquoteName(text);
    if (this.rules.foldsNames === 'upper') return text.toUpperCase();
    return this.rules.foldsNames ? text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : text;
  }

  /** The column that the database would find under this name, or failing that one in another case. */
  findColumn<C extends { name: string }>(columns: readonly C[], entry: string): C | undefined {
    const read = this.readName(entry.trim());
    const given = this.unquoteName(entry.trim());
    return (
      columns.find(({ name }) => name === read) ??
      columns.find(({ name }) => name === given) ??
      columns.find(({ name }) => name.toLowerCase() === given.toLowerCase())
    );
  }

  /** With `keepCase`, names without quotes are taken as they are written. */
  parseTableName(text: string, keepCase = false): TableName {
    const { catalog, schema, name = text } = this.qualified.exec(text)?.groups ?? {};
    const read = (part: string): string => (keepCase ? this.unquoteName(part) : this.readName(part));
    return this.tableIn({ catalog: catalog && read(catalog), schema: schema && read(schema) }, read(name));
  }

  /** The table of this name in a schema, such as that of another table. */
  tableIn({ catalog, schema }: Pick<TableName, 'catalog' | 'schema'>, name: string): TableName {
    const parts = [catalog, schema].filter((part): part is string => Boolean(part));
    return { catalog, schema, name, sql: [...parts, name].map(this.quoteName).join('.') };
  }

  /** The table whose name starts at this token, and the index of the token after it. */
  tableAt(tokens: Token[], at: number): [table: TableName, next: number] {
    let next = at + 1;
    while (tokens.at(next)?.text === '.') next += 2;
    const parts = tokens.slice(Math.max(at, next - (this.rules.hasCatalogs ? 5 : 3)), next);
    return [this.parseTableName(parts.map(({ text }) => text).join('')), next];
  }

  /** The tokens outside brackets. */
  outermost(tokens: Token[]): Token[] {
    let depth = 0;
    return tokens.filter(({ text }) => (depth += Number(text === '(') - Number(text === ')')) === 0);
  }
}

export function withoutSemicolon(sql: string): string {
  return sql.trim().replace(/[;；]$/, '');
}

/** A statement on one short line, for a message. */
export function abbreviate(sql: string): string {
  const line = sql.trim().replace(/\s+/g, ' ');
  if (line.length <= 300) return line;
  // Cutting between words keeps a secret whole, so that it is either masked or gone.
  return `${line.slice(0, Math.max(0, line.lastIndexOf(' ', 300)))} …`;
}
