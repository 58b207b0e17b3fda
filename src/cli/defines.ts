import { DataxError } from '../errors.js';

/**
 * Reads the `-Dname=value` words of `-p` or `--jvm`. As in a shell, quotes keep spaces and are then removed.
 * Unlike in a shell, `$` and backslashes are plain text, and so is a quote that is never closed or that
 * follows other text of the value (`O'Brien`, `status='new'`).
 */
export function parseDefines(text: string, flag: string, allowOthers: boolean): [string, string][] {
  const word = /(["'])(-D.*?)\1(?=\s|$)|(-D[^\s=]+=)(?:(["'])(.*?)\4(?=\s+["']?-|\s*$)|(\S*))|\S+/gs;
  const defines: [string, string][] = [];
  for (const [whole, , quotedWord, prefix, , quotedValue, bareValue] of text.matchAll(word)) {
    const define = /^-D([^\s=]+)(?:=(.*))?$/s.exec(
      quotedWord ?? (prefix ? prefix + (quotedValue ?? bareValue) : whole),
    );
    if (define) defines.push([define[1], define[2] ?? '']);
    else if (!allowOthers) {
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
