const TRUE = 1;
const FALSE = 2;
const BYTE = 3;
const I16 = 4;
const I32 = 5;
const I64 = 6;
const DOUBLE = 7;
const BINARY = 8;
const LIST = 9;
const STRUCT = 12;
const LONG_LIST = 15;
const MOST_DEPTH = 32;
const MOST_VARINT_BYTES = 10;

/**
 * Whether `bytes` start with a whole struct in Thrift's compact protocol. hyparquet allocates whatever length a
 * list claims, so this walks the struct first, allocating nothing. It throws past `mostValues`.
 */
export function holdsStruct(bytes: Uint8Array, mostValues: number): boolean {
  let at = 0;
  let values = 0;
  const varint = (): number => {
    let value = 0;
    for (let count = 0; count < MOST_VARINT_BYTES; count++) {
      const byte = bytes[at++] ?? 0;
      value += (byte & 0x7f) * 128 ** count;
      if (byte < 0x80) return value;
    }
    throw new Error('its metadata is damaged');
  };
  const skip = (type: number, depth: number): void => {
    if (depth > MOST_DEPTH) throw new Error('its metadata is damaged or too large');
    if (++values > mostValues)
      throw new Error('its metadata is damaged or too large. If the file is sound, raise maxRecordBytes');
    if (type === BYTE) at++;
    else if (type === DOUBLE) at += 8;
    else if (type === I16 || type === I32 || type === I64) varint();
    else if (type === BINARY) at = varint() + at;
    else if (type === LIST) {
      const head = bytes[at++] ?? 0;
      const itemType = head & 0xf;
      for (let left = head >> 4 === LONG_LIST ? varint() : head >> 4; left > 0 && at <= bytes.length; left--)
        skip(itemType === TRUE || itemType === FALSE ? BYTE : itemType, depth + 1);
    } else if (type === STRUCT) {
      for (let head; ((head = bytes[at++] ?? 0) & 0xf) !== 0;) {
        if (head >> 4 === 0) varint();
        skip(head & 0xf, depth + 1);
      }
    } else if (type !== TRUE && type !== FALSE) throw new Error('its metadata is damaged');
  };
  skip(STRUCT, 0);
  return at <= bytes.length;
}
