import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  quote: '`',
  quotedName: /`(?:[^`]|``)+`|"[^"]+"/,
  text: /'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"/,
  lineComment: /--\s|#/,
});

export const { quoteName } = syntax;

/** Text as a literal that means the same in every `sql_mode`. */
export function quoteText(text: string): string {
  return `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`;
}
