// The server keeps a document's text, but indexes a cut or rounded value, or none, in silence. So each is checked here.

import { isIP } from 'node:net';
import { limitRules, toBase64, toJsonList } from 'datax-ts/files';
import {
  BadValue,
  chooseCast,
  floatsOf,
  formatDecimal,
  parseDecimal,
  plainNumbers,
  screened,
  shortTexts,
  textRule,
  type Column,
  type Rule,
} from 'datax-ts/plugin';
import { losesDigits } from 'datax-ts/sql';
import { checkDateText, dateRules } from './dates.js';
import { refuse, type Field } from './layout.js';
import { isObject, lookUp, quoteNumbers, typeOf, type Mapping } from './mappings.js';
import { inTurn, type Policy } from './policy.js';

const INTEGERS = new Map(Object.entries({ byte: 8, short: 16, integer: 32, long: 64, unsigned_long: 64 }));
const FLOATS = ['double', 'float', 'half_float', 'scaled_float'];
const DATES = ['date', 'date_nanos'];
const HOLDS_JSON =
  /^(object|nested|flattened|flat_object|geo_shape|rank_features|(?!ip_).*_range|.*_vector)$/;
const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const MOST_DEPTH = 100;
const TEXT: Column = { name: '', type: 'string' };

/** How a field is written: the column that tells the encoder its kind of JSON, and the rules that lead there. */
export interface Encoding {
  column: Column;
  rules: Rule[];
}

const isNumeric = (type: string): boolean => INTEGERS.has(type) || FLOATS.includes(type);

const toJsonNumber = screened(
  textRule((text) => {
    if (/^(NaN|-?Infinity)$/.test(text)) throw new BadValue('a field holds only finite numbers');
    return JSON_NUMBER.test(text) ? undefined : formatDecimal(parseDecimal(text));
  }),
  plainNumbers({ takesExponents: true }),
);

function integerRules(from: Column, type: string, { settings, lose }: Policy): Rule[] {
  const to: Column = { ...from, type: 'long', bits: INTEGERS.get(type), unsigned: type === 'unsigned_long' };
  const range = limitRules(from, to);
  if (from.type !== 'double' && from.type !== 'string') return [...chooseCast(from, to, settings), ...range];
  const whole = textRule((text) => {
    const number = parseDecimal(text);
    if (number.fraction) lose(`the type ${type} would cut its fraction`);
    return formatDecimal({ ...number, fraction: '' });
  });
  const toNumber = chooseCast(from, { name: from.name, type: 'double' }, settings);
  return [...toNumber, screened(whole, plainNumbers({ scale: 0 })), ...range];
}

/** Whether a float of 16 bits gives the number back, exactly or to the three digits that it always keeps. */
function fitsHalfFloat(value: number): boolean {
  const step = 2 ** (Math.max(Math.floor(Math.log2(Math.abs(value))), -14) - 10);
  const stored = Math.round(value / step) * step;
  return stored === value || Number(stored.toPrecision(3)) === value;
}

function floatRules(from: Column, { type, scaling_factor: factor = 1 }: Mapping, policy: Policy): Rule[] {
  const float = type === 'float' ? 32 : 64;
  const to: Column = { name: from.name, type: 'double', float };
  const check = textRule((text) => {
    const value = Number(text);
    const limit = type === 'half_float' ? 65_520 : type === 'scaled_float' ? 2 ** 63 / factor : Infinity;
    if (!(Math.abs(float === 32 ? Math.fround(value) : value) < limit))
      throw new BadValue(`the number is too large for the type ${type}`);
    const isRounded =
      losesDigits(text, float, from) ||
      (type === 'half_float' && !fitsHalfFloat(value)) ||
      (type === 'scaled_float' && Math.round(value * factor) / factor !== value);
    if (isRounded) policy.lose(`the type ${type} would round it`);
    return undefined;
  });
  const rules = [...chooseCast(from, to, policy.settings), toJsonNumber];
  if (type !== 'float' && type !== 'double') return [...rules, check];
  return from.float === float ? rules : [...rules, screened(check, floatsOf(float))];
}

function textChecks({ type, ignore_above: most }: Mapping, { lose }: Policy): Rule[] {
  // Under ignore_malformed, the server would skip it.
  const address = textRule((text) => {
    if (isIP(text) === 0) throw new BadValue('not an IP address');
    return undefined;
  });
  if (most === undefined) return type === 'ip' ? [address] : [];
  const length = textRule((text) => {
    if (text.length > most) lose(`its field has ignore_above ${most}, so no search would find this text`);
    return undefined;
  });
  return [screened(length, shortTexts(most))];
}

/** For every type but dates and those that hold JSON. */
function scalarEncoding(from: Column, mapping: Mapping, policy: Policy): Encoding {
  const type = typeOf(mapping);
  const as = (kind: Column['type']): Column => ({ name: from.name, type: kind });
  const cast = (kind: Column['type']): Rule[] => chooseCast(from, as(kind), policy.settings);
  if (INTEGERS.has(type)) return { column: as('long'), rules: integerRules(from, type, policy) };
  if (FLOATS.includes(type)) return { column: as('double'), rules: floatRules(from, mapping, policy) };
  if (type === 'boolean') return { column: as('bool'), rules: cast('bool') };
  if (type === 'binary' && from.type === 'bytes') return { column: as('string'), rules: [toBase64] };
  return { column: as('string'), rules: [...cast('string'), ...textChecks(mapping, policy)] };
}

/** Makes the rules of an index's fields, and notes the rows that have values which the index has yet to map. */
export class Values {
  readonly unmappedRows = new Set<number>();
  private readonly leafChecks = new Map<string, Rule>();

  constructor(
    private readonly policy: Policy,
    private readonly splitter: string,
    /** The index's own `ignore_above`, which Elasticsearch has since 8.16. */
    private readonly ignoreAbove?: number,
  ) {}

  /** `isNew` means that the server will choose the mapping, for which the given one stands in. */
  encodingOf(field: Field, found: Mapping, isNew: boolean): Encoding {
    const { column, rules } = this.encode(
      field,
      this.limited(found, field.option.ignore_above !== undefined),
    );
    const note: Rule = (_bytes, _start, _end, row) => void this.unmappedRows.add(row);
    return { column: { ...column, name: field.option.name }, rules: isNew ? [...rules, note] : rules };
  }

  /** A limit that the job itself declares is one that it has asked for. */
  private limited(mapping: Mapping, isAsked = false): Mapping {
    const usual = mapping.type === 'keyword' || mapping.type === 'wildcard' ? this.ignoreAbove : undefined;
    return { ...mapping, ignore_above: isAsked ? undefined : (mapping.ignore_above ?? usual) };
  }

  private encode(field: Field, mapping: Mapping): Encoding {
    const { policy } = this;
    const { from, option } = field;
    const type = typeOf(mapping);
    const toJson = this.jsonRules(field, type);
    if (toJson) {
      const check: Rule = (bytes, start, end, row) => {
        this.checkJson(this.parse(bytes.toString('utf8', start, end)), mapping, row);
        return undefined;
      };
      const rules = [...chooseCast(from, { ...TEXT, name: option.name }, policy.settings), ...toJson, check];
      return { column: { ...TEXT, meaning: 'json' }, rules };
    }
    const { column, rules } = DATES.includes(type)
      ? { column: TEXT, rules: dateRules(field, mapping, policy) }
      : scalarEncoding(from, mapping, policy);
    return { column, rules: [...rules, ...this.subfieldChecks(mapping)] };
  }

  /** The rules that make JSON of a column's text, if it is written as JSON. */
  private jsonRules({ from, option }: Field, type: string): Rule[] | undefined {
    if (option.array) return [this.toList(Boolean(option.dstArray) && isNumeric(type))];
    if (from.meaning === 'array' && option.type === undefined)
      return [textRule((text) => toJsonList(text, from.elements))];
    if (type === 'geo_point')
      return [textRule((text) => (/^\s*[[{]/.test(text) ? undefined : JSON.stringify(text)))];
    if (!option.json_array && !HOLDS_JSON.test(type)) return undefined;
    return from.blankIsNull ? [textRule((text) => (text.trim() === '' ? null : undefined))] : [];
  }

  private toList(hasNumbers: boolean): Rule {
    let pattern: string | RegExp = this.splitter;
    try {
      // As a pattern, a lone | or . would split everywhere.
      if (pattern.length > 1) pattern = new RegExp(pattern.replace(/(?<!\\)\((?!\?)/g, '(?:'));
    } catch {
      refuse(`the splitter ${this.splitter} is no regular expression`);
    }
    const toNumber = (item: string): string => (item.trim() ? formatDecimal(parseDecimal(item)) : 'null');
    return textRule((text) => {
      const items = text === '' ? [] : text.split(pattern);
      return hasNumbers ? `[${items.map(toNumber).join()}]` : JSON.stringify(items);
    });
  }

  /** Numbers come as their text. */
  private parse(text: string): unknown {
    try {
      JSON.parse(text);
    } catch {
      throw new BadValue('the field holds JSON, which this text is not');
    }
    const quoted = quoteNumbers(text, (number) => {
      if (this.policy.isRewritten && /[.e]/i.test(number) && losesDigits(number))
        this.policy.lose('an update would round a number in it');
      return true;
    });
    return JSON.parse(quoted);
  }

  private checkJson(value: unknown, mapping: Mapping, row: number, depth = 0): void {
    if (value === null || mapping.enabled === false) return;
    if (depth > MOST_DEPTH) throw new BadValue(`the JSON is more than ${MOST_DEPTH} levels deep`);
    if (Array.isArray(value)) {
      for (const item of value) this.checkJson(item, mapping, row, depth + 1);
    } else if (typeof value === 'string' || typeof value === 'boolean') {
      const bytes = Buffer.from(String(value));
      this.leafCheck(mapping)(bytes, 0, bytes.length, row);
    } else if (typeof value === 'object') {
      const [, bound] = /^(.*)_range$/.exec(typeOf(mapping)) ?? [];
      for (const [key, member] of Object.entries(value)) {
        const found = bound ? { ...mapping, type: bound } : lookUp(mapping, key);
        if (typeof found === 'object') this.checkJson(member, this.limited(found), row, depth + 1);
        else if (found === 'maps' && member !== null) this.unmappedRows.add(row);
      }
    }
  }

  /** Checks a text that is sent as it is. */
  private leafCheck(mapping: Mapping): Rule {
    const key = isObject(mapping) ? '' : JSON.stringify(mapping);
    let check = this.leafChecks.get(key);
    if (check) return check;
    const own = DATES.includes(typeOf(mapping))
      ? [checkDateText(mapping, this.policy)]
      : scalarEncoding(TEXT, mapping, this.policy).rules;
    const all = inTurn([...this.subfieldChecks(mapping), ...own]);
    check = (...cell) => void all(...cell);
    this.leafChecks.set(key, check);
    return check;
  }

  /** A text that is too long for a keyword below its field can still be found by the field itself. */
  private subfieldChecks({ fields = {} }: Mapping): Rule[] {
    return Object.values(fields)
      .filter((field) => isNumeric(typeOf(field)) || DATES.includes(typeOf(field)))
      .map((field) => this.leafCheck(field));
  }
}
