import { BACKSLASH, equals, isPadding, type Dialect } from './dialect.js';
import { BARE, ESCAPED, QUOTED, type Fields } from './fields.js';

const NUMBERED =
  /^\\(?:u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|x[\da-fA-F]{2}|o?[0-7]{3}|d\d{3})/;
const LONGEST_ESCAPE = String.raw`\uD83D\uDE9A`.length;
const STARTS_NUMBER = /[uxod0-7]/;
const CONTROLS: Record<string, string | undefined> = {
  0: '\0',
  a: '\x07',
  b: '\b',
  e: '\x1b',
  f: '\f',
  n: '\n',
  r: '\r',
  t: '\t',
  v: '\v',
};

/** Replaces escapes where they stand, since a value is never longer than its escaped form. */
export function unescapeFields(bytes: Buffer, fields: Fields, dialect: Dialect, nullText?: Buffer): void {
  const { count, spans, kinds } = fields;
  for (let field = 0; field < count; field++) {
    if (kinds[field] < ESCAPED) continue;
    const start = spans[field * 2];
    const end = spans[field * 2 + 1];
    if (kinds[field] === ESCAPED && nullText && equals(bytes, start, end, nullText)) kinds[field] = BARE;
    else fields.set(field, start, unescape(bytes, fields.firstEscapes[field], end, dialect), QUOTED);
  }
}

/** Returns the value's new end. */
export function unescape(bytes: Buffer, start: number, end: number, { quote, backslash }: Dialect): number {
  if (backslash) return unescapeBackslashes(bytes, start, end);
  let to = start;
  for (let from = start; from < end; from++) if ((bytes[to++] = bytes[from]) === quote) from++;
  return to;
}

export function trimFields(bytes: Buffer, { count, spans, kinds }: Fields): void {
  for (let field = 0, at = 0; field < count; field++, at += 2) {
    if (kinds[field] !== BARE) continue;
    while (spans[at] < spans[at + 1] && isPadding(bytes[spans[at]])) spans[at]++;
    while (spans[at] < spans[at + 1] && isPadding(bytes[spans[at + 1] - 1])) spans[at + 1]--;
  }
}

/** The escapes of DataX's CSV library. */
function unescapeBackslashes(bytes: Buffer, start: number, end: number): number {
  let to = start;
  for (let from = start; from < end;) {
    if (bytes[from] !== BACKSLASH || from + 1 === end) {
      bytes[to++] = bytes[from++];
      continue;
    }
    const letter = String.fromCharCode(bytes[from + 1]);
    const numbered =
      STARTS_NUMBER.test(letter) &&
      NUMBERED.exec(bytes.toString('latin1', from, Math.min(end, from + LONGEST_ESCAPE)));
    if (numbered) to += bytes.write(characterOf(numbered[0]), to);
    else bytes[to++] = (CONTROLS[letter] ?? letter).charCodeAt(0);
    from += numbered ? numbered[0].length : 2;
  }
  return to;
}

function characterOf(escape: string): string {
  const radix = { u: 16, x: 16, d: 10 }[escape[1]] ?? 8;
  const numbers = escape.split(/\\[uxod]?/).slice(1);
  const text = numbers.map((digits) => String.fromCharCode(parseInt(digits, radix))).join('');
  // Half a surrogate pair is no character, and would become U+FFFD.
  return /\p{Cs}/u.test(text) ? escape : text;
}
