import { Syntax } from 'datax-ts/sql';

const CONTROLS: Record<string, string> = { 0: '\0', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };

/** Undoes the escapes that the server writes in a field, a quoted text or a quoted name. */
export function unescape(text: string): string {
  return text.replace(/\\(.)/gs, (_, letter: string) => CONTROLS[letter] ?? letter);
}

/** A backslash escapes in names as it does in texts. */
class ClickHouseSyntax extends Syntax {
  override readonly quoteName = (name: string): string => `\`${name.replace(/[\\`]/g, '\\$&')}\``;

  override unquoteName(name: string): string {
    const inner = super.unquoteName(name);
    return inner === name ? name : unescape(name.slice(1, -1).replace(/\\.|``|""/gs, asEscape(name[0])));
  }
}

function asEscape(quote: string): (pair: string) => string {
  return (pair) => (pair === quote + quote ? `\\${quote}` : pair);
}

export const syntax = new ClickHouseSyntax({
  quote: '`',
  quotedName: /`(?:[^`\\]|\\[^]|``)+`|"(?:[^"\\]|\\[^]|"")+"/,
  text: /'(?:[^'\\]|\\[^])*'|\$(?<tag>\w*)\$[^]*?\$\k<tag>\$/,
  quoteText: (text) => `'${text.replace(/[\\']/g, '\\$&')}'`,
  lineComment: /--|\/\/|#[ !]/,
  nestsComments: true,
  substring: 'substring',
});

export const { quoteName, quoteText } = syntax;
