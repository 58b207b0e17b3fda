import { formatDecimal, parseDecimal, plainNumbers, screened, textRule, type Rule } from 'datax-ts/plugin';
import { formatFloat32, formatFloat64 } from 'datax-ts/sql';
import type { Field } from '../driver.js';
import { NOT_FIXED, TYPE } from './fields.js';

// Nine digits tell all 32-bit floats apart, and no fraction with a larger denominator fits in them.
const FLOAT_DIGITS = 9;
const LARGEST_DENOMINATOR = 2 ** 12;
// The server writes no exponent for so many digits before the point, or fewer zeros after it.
const MOST_PLAIN_DIGITS = 15;

/** Whether the text protocol would cut the field's values to six digits. */
export function isCutInText({ columnType, decimals }: Field): boolean {
  return columnType === TYPE.FLOAT && decimals >= NOT_FIXED;
}

/** Whether the server prints the field's values with the fewest digits that tell them apart. */
export function isPlainDouble({ columnType, decimals }: Field): boolean {
  return columnType === TYPE.DOUBLE && decimals >= NOT_FIXED;
}

/** Prints what the kernel has left of a FLOAT or DOUBLE that came in the binary protocol. */
export function floatRules(field: Field): Rule[] {
  const { columnType, decimals } = field;
  if (isPlainDouble(field)) return [asServerPrints];
  if (columnType === TYPE.DOUBLE) return [(bytes, at) => withDecimals(bytes.readDoubleLE(at), decimals)];
  if (columnType !== TYPE.FLOAT) return [];
  if (isCutInText(field)) return [(bytes, at) => printFloat32(bytes.readFloatLE(at))];
  return [(bytes, at) => withDecimals(bytes.readFloatLE(at), decimals)];
}

const asServerPrints = screened(
  textRule((text) => {
    if (!Number(text)) return undefined;
    const [digits, power] = Number(text).toExponential().split('e');
    const exponent = Number(power);
    const hasFraction = digits.replace(/[-.]/g, '').length > exponent + 1;
    const isPlain = exponent >= -MOST_PLAIN_DIGITS && (exponent < MOST_PLAIN_DIGITS || hasFraction);
    return isPlain ? formatDecimal(parseDecimal(text)) : `${digits}e${exponent}`;
  }),
  plainNumbers({ whole: MOST_PLAIN_DIGITS }),
);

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
