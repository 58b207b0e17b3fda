// What Excel can hold, and how it counts.

export const MOST_ROWS = 1_048_576;
export const MOST_COLUMNS = 16_384;
/** In UTF-16 code units. */
export const MOST_CHARACTERS = 32_767;
/** The digits that Excel shows of a number, and keeps when its cell is edited. */
export const SURE_DIGITS = 15;

export const DAY_SECONDS = 86_400;
export const DAY_MS = DAY_SECONDS * 1000;
/** The serial of 1970-01-01 in each date system. */
export const EPOCH_1900 = 25_569;
export const EPOCH_1904 = 24_107;
/** The serial of 1900-03-01. Programs disagree by a day about those before. */
export const FIRST_SURE_SERIAL = 61;

/** `A` for 0, and `AA` for 26. */
export function lettersOf(column: number): string {
  const last = String.fromCharCode(0x41 + (column % 26));
  return column < 26 ? last : lettersOf(Math.floor(column / 26) - 1) + last;
}
