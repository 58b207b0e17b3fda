import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  text: /[eE]'(?:[^'\\]|\\[^])*'|'[^']*'|\$(?<tag>[A-Za-z_]\w*|)\$[^]*?\$\k<tag>\$/,
  // This means the same under any `standard_conforming_strings`.
  quoteText: (text) => `E'${text.replace(/['\\]/g, '$&$&')}'`,
  foldsNames: 'lower',
});

export const { quoteName, quoteText } = syntax;
