import {
  BadValue,
  DataxError,
  dates,
  floatsOf,
  plainNumbers,
  screened,
  words,
  formatDecimal,
  parseDecimal,
  textRule,
  type Column,
  type ColumnRules,
  type Rule,
  type Screen,
} from 'datax-ts/plugin';
import {
  findEncoding,
  losesDigits,
  markedUtc,
  plainScale,
  refuseNegativeZero,
  refuseRounding,
  SURE_DIGITS,
  type PageColumn,
  type Policy,
  type Refuse,
  type StorageClass,
  type TargetColumn,
  type Test,
} from 'datax-ts/sql';
import { affinityOf, DIALECT, suggestedType, type Affinity } from '../types.js';

/** How a column's values reach SQLite. Nothing is left to its own conversions, which never fail. */
interface Storing extends ColumnRules {
  storageClass: StorageClass;
  /** Set if the rules are needed only for the cells that staging doubts. */
  expects?: PageColumn['expects'];
}

interface Storage {
  storageClass: StorageClass;
  /** Rules that refuse what the column would change. */
  guards?: Rule[];
  /** Rules that give the form in which a value is staged. */
  forms?: Rule[];
}

const LOWER_T = 0x74;
/** Among numbers, it starts a cell that is to be stored as text. */
const TEXT_MARK = Buffer.of(0);
const DATETIME = 'yyyy-MM-dd HH:mm:ss';
const SURE_INTEGERS = plainNumbers({ scale: 0, whole: 18 });
// With a sign and a point, they have no more bytes than a float has sure digits.
const SHORT_NUMBERS = plainNumbers({ digits: SURE_DIGITS[64] - 2 });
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

const isShort: Test = (bytes, start, end) =>
  end - start <= SURE_DIGITS[64] && plainScale(bytes, start, end) >= 0;

const isInexact: Test = (bytes, start, end) =>
  !isShort(bytes, start, end) && exactNumber(textOf(bytes, start, end)) === undefined;

/** Spells a whole number as an integer, and marks one that only text can hold. */
function exactForm(encode: (text: string) => Uint8Array): Rule {
  return (bytes, start, end) => {
    if (isShort(bytes, start, end)) return undefined;
    const text = textOf(bytes, start, end);
    const number = exactNumber(text);
    if (number === undefined) return Buffer.concat([TEXT_MARK, encode(text)]);
    return typeof number === 'bigint' ? String(number) : undefined;
  };
}

const boolForm = screened<Rule>(
  (bytes, start) => (bytes[start] === LOWER_T ? '1' : '0'),
  words({ true: '1', false: '0' }),
);

const instantForm = screened<Rule>(
  (bytes, start, end) => markedUtc(bytes, start, end),
  dates({ from: [DATETIME, `${DATETIME}.S`], to: `${DATETIME}.SZ` }),
);

const requireInteger: Rule = (bytes, start, end) => {
  if (end - start <= SURE_DIGITS[64] || fitsInteger(textOf(bytes, start, end))) return undefined;
  throw new BadValue('the number does not fit 64 bits. A column declared DECIMAL_TEXT keeps it');
};

const requireReal = textRule((text) => {
  if (text === 'NaN') throw new BadValue('SQLite would store NaN as NULL');
  if (Number.isFinite(Number(text)) || text.endsWith('Infinity')) return undefined;
  throw new BadValue('the number is too large for a REAL');
});
screened(requireReal, plainNumbers());

/** In a column declared JSON or UUID, for example, SQLite turns 007 into 7. */
const becomesNumber: Test = (bytes, start, end) => {
  const text = textOf(bytes, start, end);
  return LOOKS_NUMERIC.test(text) && !(fitsInteger(text) && String(BigInt(text)) === text);
};

export function storingOf(from: Column, to: TargetColumn, policy: Policy, encoding: string): Storing {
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
  const { codec, encode } = findEncoding(encoding);
  const toBytes = (text: string): Buffer => codec?.encode(text) ?? Buffer.from(text);
  const { storageClass, guards = [], forms = [] } = storageOf(stored, affinity, refuse, toBytes);
  const rules = [
    ...policy.emptyRules(from, stored),
    ...policy.castRules(from, stored),
    ...(stored.float && refuse ? refuseRounding(from, stored, refuse) : []),
    // It stores a whole float as an integer.
    ...(stored.float && affinity !== 'none' && affinity !== 'text' && refuse
      ? [refuseNegativeZero(refuse)]
      : []),
    ...(asItIs ? [] : guards),
    ...forms,
    ...(encode && storageClass === 'text' ? [encode] : []),
  ];
  const { screen, expects } = shortcutsOf(from, stored, storageClass, policy);
  return {
    rules: screen ? [screened(inTurn(rules), screen)] : rules,
    // SQLite would put in a number, or under REPLACE the default.
    onNull: to.nullable ? policy.onNull : new BadValue('the column cannot be NULL'),
    storageClass,
    expects,
  };
}

/** An ordinary number is stored as it is. Staging can tell that, and else one screen does in place of one for each rule. */
function shortcutsOf(
  from: Column,
  stored: Column,
  storageClass: StorageClass,
  { refuse, isKey }: Policy,
): { screen?: Screen; expects?: Storing['expects'] } {
  if (!['string', 'long', 'double'].includes(from.type)) return {};
  if (storageClass === 'real')
    return refuse && from.float !== 32 ? { screen: floatsOf(64), expects: 'numbers' } : {};
  if (storageClass !== 'integer' || stored.type === 'bool') return {};
  if (stored.type === 'double') return { expects: 'numbers' };
  // A key may have to refuse the text 007.
  return { screen: SURE_INTEGERS, expects: isKey && from.type === 'string' ? undefined : 'integers' };
}

function inTurn(rules: Rule[]): Rule {
  return (bytes, start, end, row) => {
    let replaced: Buffer | undefined;
    for (const rule of rules) {
      const result = replaced ? rule(replaced, 0, replaced.length, row) : rule(bytes, start, end, row);
      if (result === null) return null;
      if (result !== undefined) replaced = Buffer.from(result);
    }
    return replaced;
  };
}

function storageOf(
  { type, float, temporal }: Column,
  affinity: Affinity,
  refuse: Refuse | undefined,
  toBytes: (text: string) => Buffer,
): Storage {
  const unlessRounding = (effect: string, alters: Test, screen?: Screen): Rule[] =>
    refuse && affinity !== 'text' && affinity !== 'none' ? [screened(refuse(effect, alters), screen)] : [];
  switch (type) {
    case 'bytes':
      return { storageClass: 'blob' };
    case 'bool':
      return { storageClass: 'integer', forms: [boolForm] };
    case 'string':
      return {
        storageClass: 'text',
        guards: unlessRounding('SQLite turns this text into a number, where TEXT keeps it', becomesNumber),
      };
    case 'date':
      return { storageClass: 'text', forms: temporal === 'instant' ? [instantForm] : [] };
    default:
      if (affinity === 'text') return { storageClass: 'text' };
      if (float) return { storageClass: 'real', guards: [requireReal] };
      return {
        storageClass: 'integer',
        guards:
          affinity === 'none'
            ? []
            : type === 'long'
              ? [requireInteger]
              : refuse
                ? unlessRounding(
                    'SQLite rounds this number, where DECIMAL_TEXT keeps every digit',
                    isInexact,
                    SHORT_NUMBERS,
                  )
                : [requireReal],
        forms: [screened(exactForm(toBytes), SHORT_NUMBERS)],
      };
  }
}
