// Brings the values of two databases into one form, in which equal values have equal bytes.

import { DataxError } from '../errors.js';
import type { Batch } from '../record/batch.js';
import { chooseCast } from '../record/casts.js';
import type { ColumnSettings } from '../record/column-settings.js';
import type { Column, Schema } from '../record/column.js';
import { BadValue, convertBatch, textRule, type ColumnRules, type Rule } from '../record/convert.js';
import { formatDecimal, isPrintedFloat, parseDecimal, plainScale, SURE_DIGITS } from '../record/decimal.js';
import { toJsonList } from '../record/values/arrays.js';

const POINT = 0x2e;
const ZERO = 0x30;
const SPACE = 0x20;
const NINE = 0x39;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.e+-]*/gi;

/** Where a cell ends without its trailing zeros or spaces. */
type Trim = (bytes: Buffer, start: number, end: number) => number;

const trimZeros: Trim = (bytes, start, end) => {
  if (bytes[end - 1] !== ZERO) return end;
  let point = end - 1;
  while (point > start && bytes[point] >= ZERO && bytes[point] <= NINE) point--;
  if (bytes[point] !== POINT) return end;
  while (bytes[end - 1] === ZERO) end--;
  return end - 1 === point ? point : end;
};

const trimSpaces: Trim = (bytes, start, end) => {
  while (end > start && bytes[end - 1] === SPACE) end--;
  return end;
};

const emptyToNull: Rule = (_, start, end) => (start === end ? null : undefined);

/** One target's columns, and how rows of either side are made to compare with them. */
export class Comparable {
  private readonly plans = new WeakMap<Schema, ColumnRules[]>();
  private readonly target: Schema;
  private readonly trims: (Trim | undefined)[];

  constructor(
    private readonly source: Schema | undefined,
    target: Schema,
    private readonly settings: ColumnSettings,
  ) {
    // A column declared without a type holds numbers as numbers where it can, and as text otherwise.
    this.target = target.map((to, index) =>
      to.declared === '' && to.type === 'string' && source?.[index].type === 'double'
        ? { ...to, type: 'double' }
        : to,
    );
    this.trims = this.target.map((to, index) => trimOf(source?.[index], to));
  }

  /** The batch in the common form. The result shares the batch's memory. */
  of(batch: Batch): Batch {
    const { schema } = batch;
    if (schema.length !== this.target.length)
      throw new DataxError(
        'SCHEMA',
        `the source has ${schema.length} columns, and the target ${this.target.length}`,
      );
    if (!this.plans.has(schema))
      this.plans.set(
        schema,
        schema.map((from, index) => ({ rules: this.rulesOf(from, index).map(forgiving) })),
      );
    const converted = convertBatch(batch, this.target, this.plans.get(schema) ?? []).batch;
    const { bytes, offsets, rowCount } = converted;
    const stride = schema.length * 2;
    for (const [column, trim] of this.trims.entries())
      for (let at = column * 2, last = rowCount * stride; trim && at < last; at += stride)
        if (offsets[at + 1] > offsets[at]) offsets[at + 1] = trim(bytes, offsets[at], offsets[at + 1]);
    return converted;
  }

  private rulesOf(from: Column, index: number): Rule[] {
    const to = this.target[index];
    const source = this.source?.[index];
    // A time may be a length of time, and is written to an interval as it is.
    const isAsItIs = to.meaning === 'interval';
    return [
      ...(from.type === 'string' && to.type !== 'string' && to.type !== 'bytes' ? [emptyToNull] : []),
      ...(isAsItIs ? [] : this.cast(from, to)),
      ...spellingRules(source, to),
    ];
  }

  /** Types that never convert are compared as they are. */
  private cast(from: Column, to: Column): Rule[] {
    try {
      return chooseCast(from, to, this.settings);
    } catch (error) {
      if (error instanceof DataxError) return [];
      throw error;
    }
  }
}

function trimOf(from: Column | undefined, { type, meaning, padding }: Column): Trim | undefined {
  if (type === 'double' || type === 'date' || meaning === 'interval') return trimZeros;
  const isPadded =
    type === 'string' && (padding === 'kept' || (padding === 'dropped' && from?.padding === 'kept'));
  return isPadded ? trimSpaces : undefined;
}

/** The rules for types whose database writes a value in its own way. */
function spellingRules(from: Column | undefined, to: Column): Rule[] {
  if (to.type === 'double') {
    const rule = numberRule(from?.float && to.float && Math.max(from.float, to.float));
    return from && from.dialect === undefined && to.float === 64 ? [shortestFloat(from), rule] : [rule];
  }
  if (from?.nativeType === to.nativeType && from?.dialect === to.dialect) return [];
  if (to.meaning === 'array')
    return [textRule((text) => sortedJson(text.startsWith('{') ? toJsonList(text, to.elements) : text))];
  if (to.meaning === 'uuid') return [textRule((text) => text.toLowerCase())];
  return to.isParsed ? [textRule(sortedJson)] : [];
}

function shortestFloat(from: Column): Rule {
  return (bytes, start, end) => {
    if (end - start <= SURE_DIGITS[64]) return undefined;
    const text = bytes.toString('latin1', start, end);
    return isPrintedFloat(from, text) ? String(Number(text)) : undefined;
  };
}

/** Spells a number out. `bits` is set if both sides hold floats, of which large ones have several shortest texts. */
function numberRule(bits: number | undefined): Rule {
  return (bytes, start, end) => {
    const scale = bits === 32 ? -1 : plainScale(bytes, start, end);
    if (scale >= 0 && (!bits || end - start - scale <= SURE_DIGITS[64])) return undefined;
    const text = bytes.toString('latin1', start, end);
    const number = bits === 32 ? Math.fround(Number(text)) : Number(text);
    return formatDecimal(parseDecimal(bits ? String(number) : text));
  };
}

function sortedJson(text: string): string | undefined {
  // Numbers pass as marked text, so that none loses a digit.
  const marked = text.replace(JSON_TOKEN, (token) =>
    token.startsWith('"') ? `"'${token.slice(1)}` : `"#${formatDecimal(parseDecimal(token))}"`,
  );
  const sorted = (value: unknown): string => {
    if (typeof value === 'string')
      return value.startsWith('#') ? value.slice(1) : JSON.stringify(value.slice(1));
    if (typeof value !== 'object' || value === null) return String(value);
    if (Array.isArray(value)) return `[${value.map(sorted).join()}]`;
    const members = Object.entries(value).map(([key, member]) => `${sorted(key)}:${sorted(member)}`);
    return `{${members.sort().join()}}`;
  };
  try {
    return sorted(JSON.parse(marked));
  } catch {
    return undefined;
  }
}

/** A value that does not convert stays as it is, and shows as a difference. */
function forgiving(rule: Rule): Rule {
  return (bytes, start, end, row) => {
    try {
      return rule(bytes, start, end, row);
    } catch (error) {
      if (error instanceof BadValue) return undefined;
      throw error;
    }
  };
}
