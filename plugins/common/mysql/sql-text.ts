// The little that we need to know about MySQL's syntax.

const TOKEN =
  /'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"|`[^`]*`|\/\*[^]*?\*\/|(?:--\s|#)[^\n]*|[\p{L}\p{N}_$@]+|\S/gu;
const NAME_PART = '(?:`(?:[^`]|``)+`|"[^"]+"|[^\\s.`"]+)';
const QUALIFIED_NAME = new RegExp(`^(?:(${NAME_PART})\\.)?(${NAME_PART})$`);

export interface Token {
  text: string;
  index: number;
}

/** Words, quoted texts and single signs, without comments. */
export function tokensOf(sql: string): Token[] {
  return [...sql.matchAll(TOKEN)]
    .map((match) => ({ text: match[0], index: match.index }))
    .filter(({ text }) => !/^(\/\*|--|#)/.test(text));
}

export function quoteName(name: string): string {
  return `\`${name.replaceAll('`', '``')}\``;
}

/** A name as the job gives it, without any quotes around it. */
export function unquoteName(name: string): string {
  if (/^`(?:[^`]|``)+`$/.test(name)) return name.slice(1, -1).replaceAll('``', '`');
  return /^"[^"]+"$/.test(name) ? name.slice(1, -1) : name;
}

/** Text as a literal that means the same in every `sql_mode`. */
export function quoteText(text: string): string {
  return `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
}

export interface TableName {
  database?: string;
  name: string;
  /** Quoted, so that no name can become SQL. */
  sql: string;
}

export function parseTableName(text: string): TableName {
  const [, first, last = text] = QUALIFIED_NAME.exec(text) ?? [];
  const database = first && unquoteName(first);
  const name = unquoteName(last);
  return { database, name, sql: database ? `${quoteName(database)}.${quoteName(name)}` : quoteName(name) };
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
