// What the kernel makes of a workbook's XML. This file is compiled into both it and its caller.

/** A token is its type, the number of its row or column, and the start and end of its text, in four bytes each. */
export const TOKEN_BYTES = 16;

/** The types of tokens. */
export const ROW_START = 1;
export const ROW_END = 2;
export const NO_VALUE = 3;
/** In place of a start, it has the string's number. */
export const SHARED_STRING = 4;
export const TEXT_VALUE = 5;
export const WHOLE_VALUE = 6;
export const FRACTION_VALUE = 7;
export const DATE_VALUE = 8;
export const DATETIME_VALUE = 9;
export const TIME_VALUE = 10;
export const BOOL_VALUE = 11;
/** Added to the type of a cell that has a formula. */
export const HAS_FORMULA = 16;
