import { Syntax } from 'datax-ts/sql';

export const syntax = new Syntax({ quotedName: /"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^\]]+\]/ });

export const { quoteName, quoteText } = syntax;
