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
export const JSON_TEXT = 16;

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

/** The forms in which a value comes in MySQL's binary protocol. */
export const SENT_TEXT = 0;
export const SENT_SIGNED = 1;
export const SENT_UNSIGNED = 2;
export const SENT_DOUBLE = 3;
export const SENT_RAW = 4;
export const SENT_DATE = 5;
export const SENT_DATETIME = 6;
export const SENT_TIME = 7;

/** The forms in which a value goes into PostgreSQL's binary COPY. */
export const COPY_BYTES = 0;
export const COPY_JSONB = 1;
export const COPY_INT2 = 2;
export const COPY_INT4 = 3;
export const COPY_INT8 = 4;
export const COPY_FLOAT4 = 5;
export const COPY_FLOAT8 = 6;
export const COPY_NUMERIC = 7;
export const COPY_BOOL = 8;
export const COPY_DATE = 9;
export const COPY_TIME = 10;
export const COPY_TIMESTAMP = 11;
export const COPY_INSTANT = 12;
export const COPY_UUID = 13;

/** The kinds of screen, and their bits. */
export const NUMBERS = 0;
export const SHORT_TEXTS = 1;
export const WORDS = 2;
export const DATES = 3;
export const INTEGERS = 4;
export const FLOATS = 5;
export const ZERO_FRACTIONS = 6;
export const EMPTY_IS_NULL = 1;
export const UNSIGNED = 2;
export const ASCII = 4;
export const EXPONENTS = 8;

/** A field is its start, its end and its kind, in four bytes each. */
export const FIELD_BYTES = 12;
/** It is written as it stands, so it may be the text that means NULL. */
export const BARE = 0;
export const QUOTED = 1;
/** Added to either of the above while the field still holds its escapes. */
export const ESCAPED = 2;
/** JSON's null, and a key that an object lacks. */
export const NULL_FIELD = 4;
export const ABSENT = 12;

/** Bits that describe a key of JSON objects. A stand-in may be meant for a key that an object lacks. */
export const NEEDS_NO_ESCAPE = 1;
export const STAND_IN = 2;
/** Its values stay JSON text, so a string keeps its quotes and escapes. */
export const KEEPS_JSON = 4;

/** How the scan of a record ends. No text lies this low. */
export const WHOLE = 0;
export const INCOMPLETE = 1;
export const UNCLOSED_QUOTE = 2;
export const SWALLOWED_LINES = 3;
export const TOO_MANY_FIELDS = 4;
export const BAD_ITEM = 5;
export const NO_ROOM = 6;

/** Where an item of a JSON document stands. In a sequence, each is a document of its own. */
export const ALONE = 0;
export const IN_LIST = 1;
export const IN_SEQUENCE = 2;
export const PATH_NODE_BYTES = 32;

/** Bits that say which records are rows. */
export const SKIPS_EMPTY = 1;
export const SKIPS_BLANK = 2;
export const TRIMS = 4;
export const TAKES_OTHER_KEYS = 8;
