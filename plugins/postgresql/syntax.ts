import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  quote: '"',
  quotedName: /"(?:[^"]|"")+"/,
  text: /[eE]'(?:[^'\\]|\\[^])*'|'[^']*'|\$(?<tag>[A-Za-z_]\w*|)\$[^]*?\$\k<tag>\$/,
  lineComment: /--/,
  foldsNames: true,
});

export const { quoteName } = syntax;

/** Text as a literal that means the same under any `standard_conforming_strings`. */
export function quoteText(text: string): string {
  return `E'${text.replace(/['\\]/g, '$&$&')}'`;
}
