import { DataxError, messageOf } from './errors.js';

/** Matches a whole text. Java's leading `(?i)` and its escapes of any sign are understood. */
export function wholeMatch(pattern: string, setting: string): RegExp {
  const source = pattern
    .replace(/^\(\?i\)/, '')
    .replace(/\\([^\p{L}\d])/gu, (_, sign: string) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
  try {
    return new RegExp(`^(?:${source})$`, pattern.startsWith('(?i)') ? 'iu' : 'u');
  } catch (error) {
    const cause = messageOf(error).split(': ').at(-1);
    throw new DataxError(
      'CONFIG',
      `${setting} "${pattern}" is not a regular expression such as .*\\.csv: ${cause}`,
    );
  }
}
