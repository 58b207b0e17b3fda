import { Syntax, type TableName } from 'datax-ts/sql';

export const syntax = new Syntax({
  quote: '`',
  quotedName: /`(?:[^`]|``)+`|"[^"]+"/,
  text: /'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"/,
  lineComment: /--(?=\s|$)|#/,
  // This means the same in every `sql_mode`.
  quoteText: (text) => `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`,
});

export const { quoteName, quoteText } = syntax;

/** An expression for the database that a table is in. */
export function schemaOf({ schema }: TableName): string {
  return schema === undefined ? 'DATABASE()' : quoteText(schema);
}
