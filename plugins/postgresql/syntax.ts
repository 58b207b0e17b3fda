import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({
  text: /[eE]'(?:[^'\\]|\\[^]|'')*'|'[^']*'|\$(?<tag>[\p{L}_][\p{L}\p{N}_]*|)\$[^]*?\$\k<tag>\$/u,
  endsCommentAtReturn: true,
  nestsComments: true,
  // This means the same under any `standard_conforming_strings`.
  quoteText: (text) => `E'${text.replace(/['\\]/g, '$&$&')}'`,
  foldsNames: 'lower',
});

export const { quoteName, quoteText } = syntax;
