export const DAY = 86_400;
export const BILLION = 1e9;
export const TWO_TO_32 = 2 ** 32;
/** INT96 counts Julian days. This one is 1970-01-01. */
export const JULIAN_EPOCH = 2_440_588;

export const MINUS = 0x2d;
export const POINT = 0x2e;
export const ZERO = 0x30;

/** What a Parquet file starts and ends with. */
export const MAGIC = Buffer.from('PAR1');
