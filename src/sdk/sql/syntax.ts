export interface Token {
  text: string;
  index: number;
}

export interface TableName {
  /** In MySQL, the database. */
  schema?: string;
  name: string;
  /** Quoted, so that no name can become SQL. */
  sql: string;
}

interface SyntaxRules {
  quote: '`' | '"';
  /** Matches a name in any of the quotes that the database takes. */
  quotedName: RegExp;
  /** Matches a string literal. */
  text: RegExp;
  /** Matches the start of a comment that runs to the end of its line. */
  lineComment: RegExp;
  /** The database reads a name without quotes in lower case. */
  foldsNames?: boolean;
}

/** The little that we need to know about a database's SQL. */
export class Syntax {
  private readonly token: RegExp;
  private readonly quoted: RegExp;
  private readonly qualified: RegExp;

  constructor(private readonly rules: SyntaxRules) {
    const [quoted, text, comment] = [rules.quotedName, rules.text, rules.lineComment].map(
      ({ source }) => source,
    );
    this.token = new RegExp(
      String.raw`(?<comment>/\*[^]*?\*/|(?:${comment})[^\n]*)|${text}|${quoted}|[\p{L}\p{N}_$@]+|\S`,
      'gu',
    );
    this.quoted = new RegExp(`^(?:${quoted})$`);
    const part = `${quoted}|[^\\s.\`"]+`;
    this.qualified = new RegExp(`^(?:(${part})\\.)?(${part})$`);
  }

  /** Words, quoted texts and single signs, without comments. */
  tokensOf(sql: string): Token[] {
    return [...sql.matchAll(this.token)]
      .filter(({ groups }) => groups?.comment === undefined)
      .map((match) => ({ text: match[0], index: match.index }));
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
    const last = this.tokensOf(sql).findLast(({ text }) => text !== ';' && text !== '；');
    return last ? sql.slice(0, last.index + last.text.length).trim() : sql;
  }

  readonly quoteName = (name: string): string => {
    const { quote } = this.rules;
    return quote + name.replaceAll(quote, quote + quote) + quote;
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
    return this.rules.foldsNames ? text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : text;
  }

  /** The column that the database would find under this name, or failing that one in another case. */
  findColumn<C extends { name: string }>(columns: readonly C[], entry: string): C | undefined {
    const [read, given] = [this.readName(entry.trim()), this.unquoteName(entry.trim())];
    return (
      columns.find(({ name }) => name === read) ??
      columns.find(({ name }) => name === given) ??
      columns.find(({ name }) => name.toLowerCase() === given.toLowerCase())
    );
  }

  /** With `keepCase`, names without quotes are taken as they are written. */
  parseTableName(text: string, keepCase = false): TableName {
    const [, first, last = text] = this.qualified.exec(text) ?? [];
    const read = (part: string): string => (keepCase ? this.unquoteName(part) : this.readName(part));
    const [schema, name] = [first && read(first), read(last)];
    return { schema, name, sql: this.qualify(schema, name) };
  }

  qualify(schema: string | undefined, name: string): string {
    return (schema ? [schema, name] : [name]).map(this.quoteName).join('.');
  }
}

/** Those outside brackets. */
export function outermost(tokens: Token[]): Token[] {
  let depth = 0;
  return tokens.filter(({ text }) => (depth += Number(text === '(') - Number(text === ')')) === 0);
}

export function withoutSemicolon(sql: string): string {
  return sql.trim().replace(/[;；]$/, '');
}

/** For messages. */
export function abbreviate(sql: string): string {
  const line = sql.trim().replace(/\s+/g, ' ');
  if (line.length <= 300) return line;
  // Cutting between words keeps a secret whole, so that it is either masked or gone.
  return `${line.slice(0, Math.max(0, line.lastIndexOf(' ', 300)))} …`;
}
