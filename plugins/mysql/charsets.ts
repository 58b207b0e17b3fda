// In these, several codes share one character of Unicode, such as 5C and 815F in sjis.
const AMBIGUOUS = /^(armscii8|big5|cp932|eucjpms|sjis|tis620|ujis)_/;

/** The character set of a collation, if text cannot go through Unicode and come back as the same bytes. */
export function ambiguousCharset(collation: string | null | undefined): string | undefined {
  return AMBIGUOUS.exec(collation ?? '')?.[1];
}
