// A comment ends with its line. Any other line goes on after a backslash.
const LOGICAL_LINE = /[#!][^\n]*|(?=[^ \t\f\n])(?:\\[^]|[^\\\n])+/g;
const ENTRY = /^((?:\\.|[^\\=: \t\f])*)[ \t\f]*[=:]?[ \t\f]*(.*)/s;
const CONTROL_ESCAPES: Record<string, string> = { f: '\f', n: '\n', r: '\r', t: '\t' };

/** Reads the text of a Java properties file. */
export function parseProperties(text: string): Map<string, string> {
  const properties = new Map<string, string>();
  for (const [line] of text.replace(/\r\n?/g, '\n').matchAll(LOGICAL_LINE)) {
    if (/^[#!]/.test(line)) continue;
    const [, key = '', value = ''] = ENTRY.exec(line.replace(/\\\n[ \t\f]*/g, '')) ?? [];
    properties.set(unescape(key), unescape(value));
  }
  return properties;
}

function unescape(text: string): string {
  return text.replace(/\\(u[\da-fA-F]{4}|.)/gs, (_, escape: string) =>
    escape.length > 1
      ? String.fromCharCode(parseInt(escape.slice(1), 16))
      : (CONTROL_ESCAPES[escape] ?? escape),
  );
}
