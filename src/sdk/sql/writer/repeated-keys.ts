const QUOTE = 0x22;
const COLON = 0x3a;
const BACKSLASH = 0x5c;

/** Whether an object in a JSON text has one key twice, however it is spelled. False for text that is not JSON. */
export function hasRepeatedKey(bytes: Buffer, start: number, end: number): boolean {
  const written = colonsOutsideStrings(bytes, start, end);
  try {
    return written > 1 && keysIn(JSON.parse(bytes.toString('utf8', start, end))) < written;
  } catch {
    return false;
  }
}

function colonsOutsideStrings(bytes: Buffer, start: number, end: number): number {
  let count = 0;
  for (let at = start; at < end; at++) {
    if (bytes[at] === COLON) count++;
    else if (bytes[at] === QUOTE)
      for (at++; at < end && bytes[at] !== QUOTE; at++) if (bytes[at] === BACKSLASH) at++;
  }
  return count;
}

function keysIn(value: unknown): number {
  if (typeof value !== 'object' || value === null) return 0;
  const members: unknown[] = Object.values(value);
  return members.reduce(
    (sum: number, member) => sum + keysIn(member),
    Array.isArray(value) ? 0 : members.length,
  );
}
