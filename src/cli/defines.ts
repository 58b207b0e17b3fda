import { DataxError } from '../errors.js';

const SPACE = /(?:\s|\\\r?\n)*/y;
const NAME = /-D[^\s=]+=/y;
const DEFINE = /^-D([^\s=]+)(?:=(.*))?$/s;
// -Xmx2g and the like, which DataX hands to the JVM.
const JVM_FLAG = /^-X/;

const PIECE = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(['" ])/gs;
const BEFORE_NEXT_FLAG = /(?=[\s\\]*\s["']?-|\s*$)/.source;

/** The ways to write a value, in the order they are tried, each with how to read it. */
const FORMS: [RegExp, (text: string) => string][] = [
  // 'a','b' is a list for SQL or JSON, which needs its quotes.
  [quotedForm(/(["'])[^"']*\1(?:, *\1[^"']*\1)+/.source), (text) => text],
  // Shell quoting, as people and shlex.quote write it: 'a b', "a \"b\"", 'it'\''s'.
  [quotedForm(`(?=["'])(?:${PIECE.source})+[^\\s"'\\\\]*`), (text) => text.replace(PIECE, unquote)],
  // Quotes inside the same quotes: 'city='New York' and age>1'.
  [quotedForm(/(["'])(?:(?!\s-D).)*?\1/s.source), (text) => text.slice(1, -1)],
  // Unquoted: a\ b, a' 'b, a\&b. A backslash before the next -D ends a Windows path.
  [/(?:\\ (?!\s*-D)|(["']) +\1|\S)*/y, (text) => text.replace(/\\([ "'$`&;|<>()])|(["'])( +)\2/g, '$1$3')],
];

function quotedForm(source: string): RegExp {
  return new RegExp(source + BEFORE_NEXT_FLAG, 'ys');
}

function unquote(_: string, single?: string, double?: string, escaped = ''): string {
  return single ?? double?.replace(/\\(["$`])/g, '$1') ?? escaped;
}

/**
 * Reads the `-Dname=value` words of `-p` or `--jvm`. DataX passes them through a shell, so quotes and escapes
 * that protect text from one are removed. Nothing is expanded, and what a shell would only damage is kept:
 * `pa$$word`, `C:\data`, `O'Brien`, `status='new'`.
 */
export function parseDefines(text: string, flag: string, allowOthers: boolean): [string, string][] {
  let at = 0;
  const take = (pattern: RegExp): string | undefined => {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  };
  const takeValue = (): string => {
    for (const [pattern, read] of FORMS) {
      const found = take(pattern);
      if (found !== undefined) return read(found);
    }
    return '';
  };

  const defines: [string, string][] = [];
  for (take(SPACE); at < text.length; take(SPACE)) {
    const word = (take(NAME) ?? '') + takeValue();
    const define = DEFINE.exec(word);
    if (define) defines.push([define[1], define[2] ?? '']);
    else if (!allowOthers && word !== '' && !JVM_FLAG.test(word)) {
      // The stray word is not shown, since it may be the second half of a password.
      const place = defines.length > 0 ? `after -D${defines[defines.length - 1][0]}` : 'at its start';
      throw new DataxError(
        'USAGE',
        `${flag} has a word ${place} that is not -Dname=value. Quote a value with spaces: -Dname='a b'`,
      );
    }
  }
  return defines;
}
