import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  quote: '"',
  quotedName: /"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^\]]+\]/,
  text: /'[^']*'/,
  lineComment: /--/,
});

export const { quoteName } = syntax;

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
