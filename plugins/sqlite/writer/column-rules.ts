import {
  BadValue,
  DataxError,
  formatDecimal,
  parseDecimal,
  textRule,
  type Column,
  type ColumnRules,
  type Rule,
} from 'datax-ts/plugin';
import {
  losesDigits,
  markedUtc,
  plainScale,
  refuseNegativeZero,
  refuseRounding,
  SURE_DIGITS,
  type Policy,
  type Refuse,
  type TargetColumn,
  type Test,
} from 'datax-ts/sql';
import type { Value } from '../connection.js';
import { affinityOf, DIALECT, suggestedType, type Affinity } from '../types.js';

/** How a column's values reach SQLite. Nothing is left to its own conversions, which never fail. */
interface Storing extends ColumnRules {
  toValue(bytes: Buffer, start: number, end: number): Value;
}

const LOWER_T = 0x74;
const LOOKS_NUMERIC = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i;

const textOf = (bytes: Buffer, start: number, end: number): string => bytes.toString('utf8', start, end);
const fitsInteger = (text: string): boolean =>
  /^-?\d+$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

/** An INTEGER or a REAL with exactly this value, if there is one. */
function exactNumber(text: string): bigint | number | undefined {
  if (fitsInteger(text)) return BigInt(text);
  const number = Number(text);
  if (!Number.isFinite(number)) return text.endsWith('Infinity') ? number : undefined;
  const plain = formatDecimal(parseDecimal(text));
  if (fitsInteger(plain)) return BigInt(plain);
  return losesDigits(text) ? undefined : number;
}

function exactValue(bytes: Buffer, start: number, end: number): bigint | number | undefined {
  const text = textOf(bytes, start, end);
  const scale = text.length <= SURE_DIGITS[64] ? plainScale(bytes, start, end) : -1;
  return scale < 0 ? exactNumber(text) : scale === 0 ? BigInt(text) : Number(text);
}

const isInexact: Test = (bytes, start, end) =>
  (end - start > SURE_DIGITS[64] || plainScale(bytes, start, end) < 0) &&
  exactValue(bytes, start, end) === undefined;

const requireInteger: Rule = (bytes, start, end) => {
  if (end - start <= SURE_DIGITS[64] || fitsInteger(textOf(bytes, start, end))) return undefined;
  throw new BadValue('the number does not fit 64 bits. A column declared DECIMAL_TEXT keeps it');
};

const requireReal = textRule((text) => {
  if (text === 'NaN') throw new BadValue('SQLite would store NaN as NULL');
  if (Number.isFinite(Number(text)) || text.endsWith('Infinity')) return undefined;
  throw new BadValue('the number is too large for a REAL');
});

/** In a column declared JSON or UUID, for example, SQLite turns 007 into 7. */
const becomesNumber: Test = (bytes, start, end) => {
  const text = textOf(bytes, start, end);
  return LOOKS_NUMERIC.test(text) && !(fitsInteger(text) && String(BigInt(text)) === text);
};

export function storingOf(from: Column, to: TargetColumn, policy: Policy): Storing {
  const { refuse } = policy;
  const affinity = affinityOf(to.declared);
  // SQLite's own values already are what such a column holds, as are those of a column that suggests no type.
  const asItIs =
    from.dialect === DIALECT && affinityOf(from.declared ?? '') === affinity && from.declared !== '';
  // Such a column would keep each value's own type, which the rows no longer tell.
  if (from.isMixed && refuse && (affinity === 'none' || (asItIs && from.type === 'bytes')))
    throw new DataxError(
      'SCHEMA',
      `"${from.name}" holds values of several types, and "${to.name}" would get them all as ${from.type === 'bytes' ? 'blobs' : 'text'}. Select it with a CAST, or set "round": true in the writer`,
    );
  const stored = asItIs || !suggestedType(to.declared) ? { ...from, name: to.name } : to;
  const { guards, toValue } = storageOf(stored, affinity, refuse);
  const rules = [
    ...policy.emptyRules(from, stored),
    ...policy.castRules(from, stored),
    ...(stored.float && refuse ? refuseRounding(from, stored, refuse) : []),
    // It stores a whole float as an integer.
    ...(stored.float && affinity !== 'none' && affinity !== 'text' && refuse
      ? [refuseNegativeZero(refuse)]
      : []),
    ...(asItIs ? [] : guards),
  ];
  // SQLite would put in a number, or under REPLACE the default.
  return { rules, onNull: to.nullable ? policy.onNull : new BadValue('the column cannot be NULL'), toValue };
}

function storageOf(
  { type, float, temporal }: Column,
  affinity: Affinity,
  refuse: Refuse | undefined,
): { guards: Rule[]; toValue: Storing['toValue'] } {
  const unlessRounding = (effect: string, alters: Test): Rule[] =>
    refuse && affinity !== 'text' && affinity !== 'none' ? [refuse(effect, alters)] : [];
  switch (type) {
    case 'bytes':
      return { guards: [], toValue: (bytes, start, end) => bytes.subarray(start, end) };
    case 'bool':
      return { guards: [], toValue: (bytes, start) => (bytes[start] === LOWER_T ? 1n : 0n) };
    case 'string':
      return {
        guards: unlessRounding('SQLite turns this text into a number, where TEXT keeps it', becomesNumber),
        toValue: textOf,
      };
    case 'date':
      return { guards: [], toValue: temporal === 'instant' ? markedUtc : textOf };
    default:
      if (affinity === 'text') return { guards: [], toValue: textOf };
      if (float)
        return { guards: [requireReal], toValue: (bytes, start, end) => Number(textOf(bytes, start, end)) };
      return {
        guards:
          affinity === 'none'
            ? []
            : type === 'long'
              ? [requireInteger]
              : refuse
                ? unlessRounding('SQLite rounds this number, where DECIMAL_TEXT keeps every digit', isInexact)
                : [requireReal],
        toValue: (bytes, start, end) => exactValue(bytes, start, end) ?? textOf(bytes, start, end),
      };
  }
}
