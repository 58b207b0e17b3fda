import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  quote: '[',
  quotedName: /\[(?:[^\]]|\]\])+\]|"(?:[^"]|"")+"/,
  // In a literal, the server removes a backslash together with the line break after it.
  quoteText: (text) => `N'${text.replaceAll("'", "''").replace(/\\(\r?\n)/g, '\\\\$1$1')}'`,
  nestsComments: true,
  hasCatalogs: true,
  limit: (select, rows) => select.replace(/^SELECT /, `SELECT TOP (${rows}) `),
  substring: 'SUBSTRING',
});
