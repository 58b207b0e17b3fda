// Node has no CRC with Castagnoli's polynomial, which is the one that HDFS and Kafka use.

/** The polynomials, with their lowest power first. */
export const CRC32 = 0xedb88320;
export const CRC32C = 0x82f63b78;

const tables = new Map<number, Int32Array>();

/** Eight tables of 256, so that a step takes eight bytes. */
function tablesOf(polynomial: number): Int32Array {
  const known = tables.get(polynomial);
  if (known) return known;
  const table = new Int32Array(8 * 256);
  for (let byte = 0; byte < 256; byte++) {
    let sum = byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? polynomial : 0);
    table[byte] = sum;
  }
  for (let at = 256; at < table.length; at++)
    table[at] = (table[at - 256] >>> 8) ^ table[table[at - 256] & 255];
  tables.set(polynomial, table);
  return table;
}

/** The CRC of the bytes from `start` up to `end`, as a signed number. The polynomial is `CRC32` or `CRC32C`. */
export function crcOf(polynomial: number, view: DataView, start: number, end: number): number {
  const table = tablesOf(polynomial);
  let sum = -1;
  let at = start;
  for (; at + 8 <= end; at += 8) {
    const low = sum ^ view.getInt32(at, true);
    const high = view.getInt32(at + 4, true);
    sum =
      table[768 + (high & 255)] ^
      table[512 + ((high >>> 8) & 255)] ^
      table[256 + ((high >>> 16) & 255)] ^
      table[high >>> 24] ^
      (table[1792 + (low & 255)] ^ table[1536 + ((low >>> 8) & 255)]) ^
      (table[1280 + ((low >>> 16) & 255)] ^ table[1024 + (low >>> 24)]);
  }
  for (; at < end; at++) sum = (sum >>> 8) ^ table[(sum ^ view.getUint8(at)) & 255];
  return ~sum;
}
