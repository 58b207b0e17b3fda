import { formatDecimal, parseDecimal } from 'datax-ts/plugin';
import { formatFloat32, formatFloat64 } from 'datax-ts/sql';
import type { Field } from '../driver.js';
import { NOT_FIXED, TYPE } from './fields.js';

// Nine digits tell all 32-bit floats apart, and no fraction with a larger denominator fits in them.
const FLOAT_DIGITS = 9;
const LARGEST_DENOMINATOR = 2 ** 12;

/** Whether the text protocol would cut the field's values to six digits. */
export function isCutInText({ columnType, decimals }: Field): boolean {
  return columnType === TYPE.FLOAT && decimals >= NOT_FIXED;
}

/** Prints the values of a FLOAT or DOUBLE that came in the binary protocol. */
export function floatPrinter({ columnType, decimals }: Field): (value: number) => string {
  if (decimals < NOT_FIXED) return (value) => withDecimals(value, decimals);
  return columnType === TYPE.FLOAT ? printFloat32 : formatFloat64;
}

/** The shortest text of 1234567.25 is 1234567.3, which a DECIMAL would take for another number. */
function printFloat32(value: number): string {
  const isShort =
    Number.isInteger(value * LARGEST_DENOMINATOR) && Number(value.toPrecision(FLOAT_DIGITS)) === value;
  return isShort ? formatFloat64(value) : formatFloat32(value);
}

/** As the server prints FLOAT(M,D) and DOUBLE(M,D): the shortest text of the double, rounded or padded. */
function withDecimals(value: number, decimals: number): string {
  const [whole, fraction = ''] = formatDecimal(parseDecimal(String(value))).split('.');
  if (fraction.length > decimals) return value.toFixed(decimals);
  return decimals === 0 ? whole : `${whole}.${fraction.padEnd(decimals, '0')}`;
}
