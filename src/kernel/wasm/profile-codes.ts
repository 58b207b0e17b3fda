// What the kernel notes of a column's values. This file is compiled into it and its callers. Splits store these numbers.

/** A column's profile is its forms, the most digits before a point, and the least and the most after one. */
export const PROFILE_NUMBERS = 4;

/** A value that only text holds. Once a column has one, its cells are not looked at. */
export const TEXT = 1;
export const BOOL = 2;

/** A number, of which the bits up to `NUMBER_FORMS` tell more. */
export const NUMBER = 4;
export const INTEGER = 8;
export const FRACTION = 16;
/** Its fraction is a single zero, as in `3.0`, or ends in a zero otherwise, as in `1.50`. */
export const POINT_ZERO = 32;
export const PADDED = 64;
export const EXPONENT = 128;
/** An integer of more than 64 bits. */
export const WIDE = 256;
/** A float of 64 bits would round it. */
export const INEXACT = 512;
/** NaN, an infinity or a negative zero. */
export const ODD_FLOAT = 1024;
export const NUMBER_FORMS = 2044;

export const DATE = 2048;
export const TIME = 4096;
export const DATETIME = 8192;
/** A date and time that is marked as UTC. */
export const INSTANT = 16384;
/** A cell of that type is spelled otherwise: it has no `T`, no zone and no fraction of zeros. */
export const RESPELLED = 32768;
/** An instant before 1971 or after 2037. */
export const FAR = 65536;

/** An object or a list of JSON. */
export const NESTED = 131072;
/** A database that parses it might change or refuse it. */
export const ODD_JSON = 262144;

/** Bits that say how cells are read. */
export const READS_JSON = 1;
export const READS_DATES = 2;
export const CHECKS_NESTED = 4;
