import { Syntax } from 'datax-ts/sql';

// A name may be empty, and older definitions write an empty text as "".
export const syntax = new Syntax({ quotedName: /"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]/ });

export const { quoteName, quoteText } = syntax;
