import { BadValue, chooseCast } from 'datax-ts/plugin';
import type { Column, Logger, PluginContext, Rule } from 'datax-ts/plugin';
import { formatDecimal, parseDecimal, secondsOf, textRule } from '#toolkit';
import type { MoneyFormat } from '../../common/postgresql/connection.js';
import type { WriterOptions } from '../../common/rdbms/writer/options.js';
import type { TargetColumn } from '../../common/rdbms/writer/target-table.js';
import {
  bitsOf,
  emptyRules,
  refuseCutSpaces,
  watchOf,
  watchRepeatedKeys,
  watchSeconds,
} from '../../common/rdbms/writer/value-rules.js';
import { watchRounding, type Watch } from '../../common/values/rounding.js';
import { isZeroDate } from '../../common/values/zero-date.js';
import { innerRules } from './inner-rules.js';

export interface Options extends WriterOptions {
  stripNul: boolean;
}

// These types cut longer text without a word.
const MOST_BYTES: Record<string, number> = { name: 63, '"char"': 1 };
const DOLLARS = /^-?\$\d{1,3}(,\d{3})*(\.\d+)?$/;
const UTC = Buffer.from('+00');
const markedInstant = Buffer.alloc(64);

/** Without an offset, the server would read the instant in the session's zone. */
const markUtc: Rule = (bytes, start, end) => {
  if (Number.isNaN(secondsOf(bytes, start, end))) return undefined;
  const length = end - start;
  for (let i = 0; i < length + UTC.length; i++)
    markedInstant[i] = i < length ? bytes[start + i] : UTC[i - length];
  return markedInstant.subarray(0, length + UTC.length);
};

/** Everything between a reader's value and the text that the server gets for it. */
export function columnRules(
  from: Column,
  to: TargetColumn,
  money: MoneyFormat,
  context: PluginContext<Options>,
): Rule[] {
  const { options, columnSettings, log } = context;
  const watch = watchOf(to, log);
  const cast = (target: Column): Rule[] => chooseCast(from, target, columnSettings);
  const empty = emptyRules(from, to, options.emptyAsNull);
  if (to.nativeType === 'bit' || to.nativeType === 'varbit') return [...empty, ...bitRules(from, to, cast)];
  switch (to.type) {
    case 'bool':
      // The server also knows t, yes and on.
      return from.type === 'string' ? empty : cast(to);
    case 'double':
      if (to.nativeType !== 'money') return [...empty, ...cast(to), ...watchRounding(from, to, watch)];
      return [
        ...empty,
        ...(from.type === 'string' ? [] : cast(to)),
        toMoney(money, watchRounding(from, to, watch)),
      ];
    case 'date':
      return [
        ...cast(to),
        ...(to.temporal === 'time' ? [] : [zeroDateToNull(to, log)]),
        ...watchSeconds(from, to, watch),
        ...(to.temporal === 'instant' ? [markUtc] : []),
      ];
    case 'string':
      return [
        // A MySQL TIME is a length of time, whatever the job's timeFormat.
        ...cast(
          to.nativeType === 'interval' && from.temporal === 'time' ? { ...to, format: 'HH:mm:ss' } : to,
        ),
        ...(options.stripNul ? [stripNul] : []),
        ...textRules(from, to, watch),
        ...(to.nativeType === undefined && from.declared !== to.declared
          ? innerRules(to.declared, watch)
          : []),
      ];
    default:
      return [
        ...empty,
        ...cast(to),
        ...(to.nativeType === 'oid' ? [textRule((text) => String(bitsOf(text, 32)))] : []),
      ];
  }
}

const stripNul: Rule = (bytes, start, end) => {
  const text = bytes.subarray(start, end);
  return text.includes(0) ? text.filter((byte) => byte !== 0) : undefined;
};

function textRules(from: Column, { nativeType = '', length, declared }: TargetColumn, watch: Watch): Rule[] {
  if (nativeType in MOST_BYTES) {
    const refuseLonger: Rule = (_, start, end) => {
      if (end - start <= MOST_BYTES[nativeType] || from.nativeType === nativeType) return undefined;
      throw new BadValue(`the text is longer than ${MOST_BYTES[nativeType]} byte(s), and would be cut`);
    };
    return [refuseLonger];
  }
  if (nativeType === 'jsonb') return watchRepeatedKeys(from, watch);
  if (nativeType === 'interval' && /^interval./.test(declared) && from.declared !== declared)
    return [watch('the server drops any finer part', () => true)];
  const mayCut = /char$/.test(nativeType) && length !== undefined && (from.length ?? Infinity) > length;
  return mayCut ? [refuseCutSpaces(length, nativeType === 'char')] : [];
}

/** Text of as many zeros and ones as the column has bits is those bits. As a number it would be too large anyway. */
function bitRules(from: Column, to: TargetColumn, cast: (target: Column) => Rule[]): Rule[] {
  const size = to.length ?? (from.nativeType === 'bit' ? from.length : undefined);
  if (size === undefined) return cast({ ...to, type: 'string' });
  const toBits = textRule((text) => {
    if (from.type === 'string' && text.length === size && /^[01]+$/.test(text)) return undefined;
    const digits = { true: '1', false: '0' }[text] ?? text;
    if (!/^\d+$/.test(digits)) throw new BadValue(`neither ${size} bits nor a number`);
    return bitsOf(digits, size).toString(2).padStart(size, '0');
  });
  return [...(from.type === 'string' ? [] : cast({ ...to, type: 'long' })), toBits];
}

/** The server reads money in its locale, and passes over group separators wherever they stand: 1,50 would be 150. */
function toMoney({ point }: MoneyFormat, watches: Rule[]): Rule {
  return (bytes, start, end, row) => {
    const text = bytes.toString('utf8', start, end);
    const number = DOLLARS.test(text) ? text.replace(/[$,]/g, '') : text;
    const plain = Buffer.from(formatDecimal(parseDecimal(number)));
    for (const watch of watches) watch(plain, 0, plain.length, row);
    return plain.toString().replace('.', point);
  };
}

function zeroDateToNull({ name, nullable }: TargetColumn, log: Logger): Rule {
  return (bytes, start) => {
    if (!isZeroDate(bytes, start)) return undefined;
    if (!nullable) throw new BadValue('PostgreSQL has no zero date, and the column cannot be NULL');
    log.warn(`Column "${name}" gets NULL for 0000-00-00, as in DataX, since PostgreSQL has no zero date.`);
    return null;
  };
}
