import { BadValue, formatDecimal, parseDecimal, plainScale, roundDecimal, textRule } from 'datax-ts/plugin';
import type { Column, Rule } from 'datax-ts/plugin';
import { formatFloat32 } from '../../common/mysql/float.js';
import type { TargetColumn } from './target-table.js';

/** Makes a rule that changes nothing, and warns the first time that `alters` is true of a value. */
export type Watch = (effect: string, alters: (bytes: Buffer, start: number, end: number) => boolean) => Rule;

const DOUBLE_DIGITS = 15;
const BITS = { true: Buffer.of(1), false: Buffer.of(0) };

/** The server would read 0 as 2000 and 24 as 2024. */
const toYear = textRule((year) => {
  if (year === '0') return '0000';
  if (/^\d\d?$/.test(year)) throw new BadValue('a YEAR column would add a century to this number', true);
  return undefined;
});

function toBits({ type, size = 1 }: TargetColumn): Rule {
  if (type === 'bool') return textRule((text) => BITS[text as keyof typeof BITS]);
  return textRule((text) => {
    const value = BigInt(text);
    if (value < 0n || value >> BigInt(size) > 0n) throw new BadValue(`the number does not fit ${size} bits`);
    return Buffer.from(value.toString(16).padStart(Math.ceil(size / 8) * 2, '0'), 'hex');
  });
}

function hasMoreDecimals(scale: number): (bytes: Buffer, start: number, end: number) => boolean {
  return (bytes, start, end) => {
    const plain = plainScale(bytes, start, end);
    return (
      (plain < 0 || plain > scale) &&
      parseDecimal(bytes.toString('latin1', start, end)).fraction.length > scale
    );
  };
}

/** Rounds as the server would. Left to the server, each rounded value gives a note that looks like a cut. */
function roundTo(scale: number): Rule {
  return (bytes, start, end) => {
    const plain = plainScale(bytes, start, end);
    if (plain >= 0 && plain <= scale) return undefined;
    return formatDecimal(roundDecimal(parseDecimal(bytes.toString('latin1', start, end)), scale));
  };
}

export function losesDigits(text: string, float: 32 | 64 = 64): boolean {
  const number = float === 32 ? Math.fround(Number(text)) : Number(text);
  // What overflows is refused by the server, not rounded.
  if (!Number.isFinite(number)) return false;
  const stored = float === 32 ? [formatFloat32(number), String(number)] : [String(number)];
  const exact = formatDecimal(parseDecimal(text));
  return stored.every((form) => formatDecimal(parseDecimal(form)) !== exact);
}

/** The rules for a numeric or BIT column, once the value has its canonical form. */
export function numberRules(from: Column, to: TargetColumn, watch: Watch): Rule[] {
  if (to.nativeType === 'bit') return [toBits(to)];
  if (to.nativeType === 'year') return [toYear];
  if (to.type !== 'double') return [];
  const rules: Rule[] = [];
  const { scale, float } = to;
  const mostDecimals = from.type === 'long' || from.type === 'bool' ? 0 : (from.scale ?? Infinity);
  if (scale !== undefined && mostDecimals > scale) {
    rules.push(watch(`values are rounded to ${scale} decimals`, hasMoreDecimals(scale)));
    if (!float) rules.push(roundTo(scale));
  }
  if (float && (from.float ?? Infinity) > float) {
    const surelyFits = float === 64 ? DOUBLE_DIGITS : 6;
    const alters = (bytes: Buffer, start: number, end: number): boolean =>
      (end - start > surelyFits || plainScale(bytes, start, end) < 0) &&
      losesDigits(bytes.toString('latin1', start, end), float);
    rules.push(watch('values are rounded to the nearest floating-point number', alters));
  }
  return rules;
}
