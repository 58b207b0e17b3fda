// Control characters, and those that reverse the direction of text. A terminal would obey them.
const UNPRINTABLE = /[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes a name or a value, which may hold anything. The escapes are valid in a JSON string. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (sign) =>
    sign < ' ' ? JSON.stringify(sign).slice(1, -1) : `\\u${sign.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** Escapes a message that may quote names and values. It keeps its lines, but none can pass for an entry of the log. */
export function printableLines(text: string): string {
  return text
    .split(/\n(?!\d{4}-\d\d-\d\d \d|datax: )/)
    .map(printable)
    .join('\n');
}
