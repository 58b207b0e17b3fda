// Numbers that pass between the kernel and its callers. This file is compiled into both.

/** What an encoder may return in place of its output's end. No output lies this low. */
export const DECLINED = 0;
export const OUTPUT_FULL = 1;
export const REFUSALS_FULL = 2;

/** Bits that describe a column. */
export const BINARY = 1;
export const REFUSES_NULL = 2;
export const LITERAL = 4;
export const TAKES_ANY_TEXT = 8;

/** Why a delimited file cannot hold a value. */
export const IS_NULL = 1;
export const HOLDS_SEPARATOR = 2;
export const EQUALS_NULL_TEXT = 3;
export const ESCAPES_TO_NULL_TEXT = 4;
export const EMPTY_LIKE_NULL = 5;
export const STARTS_WITH_QUOTE = 6;
export const STARTS_WITH_BOM = 7;
export const BLANK_LINE = 8;

/** The types of MySQL's protocol in which a parameter is sent. */
export const AS_INTEGER = 8;
export const AS_DATE = 10;
export const AS_DATETIME = 12;
export const AS_BYTES = 252;
export const AS_TEXT = 253;

/** The kinds of screen, and their bits. */
export const NUMBERS = 0;
export const SHORT_TEXTS = 1;
export const WORDS = 2;
export const DATES = 3;
export const EMPTY_IS_NULL = 1;
export const UNSIGNED = 2;
export const ASCII = 4;
export const DROPS_ZERO_FRACTION = 8;
