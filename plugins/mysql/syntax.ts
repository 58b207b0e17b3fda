import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  quote: '`',
  quotedName: /`(?:[^`]|``)+`|"[^"]+"/,
  text: /'(?:[^'\\]|\\[^])*'|"(?:[^"\\]|\\[^])*"/,
  lineComment: /--\s|#/,
  // This means the same in every `sql_mode`.
  quoteText: (text) => `_utf8mb4 X'${Buffer.from(text).toString('hex')}'`,
});

export const { quoteName, quoteText } = syntax;
