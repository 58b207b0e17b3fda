// The values that a column would round or cut without an error, down to those inside arrays, ranges and composites.

import { BadValue, textRule, type Column, type Rule } from 'datax-ts/plugin';
import { cutSpaces, refuseFinerSeconds, refuseRepeatedKeys, refuseRounding, type Refuse } from 'datax-ts/sql';
import { isFinerInterval } from './intervals.js';
import { elementsOf, fieldsOf, rangesOf } from './literals.js';
import type { TypeTree } from './type-tree.js';

const TEXT: Column = { name: '', type: 'string' };
// These types cut longer text without a word.
const MOST_BYTES: Record<string, number> = { name: 63, '"char"': 1 };
const TIMETZ = 1266;
const FIRST_USER_TYPE = 16384;
const DAY_OR_MONTH_FIRST = /(?<![\d:.-])\d\d?([-/.])\d\d?\1\d{2,4}/;

/** The rules for a value that has been cast to the type. `refuse` is absent if the job accepts rounding. */
export function lossRules(from: Column, type: TypeTree, refuse: Refuse | undefined): Rule[] {
  const { column: to, id, modifier, parts } = type;
  const { nativeType = '', length } = to;
  // Types of one name that a user has made may differ between databases.
  if (to.declared !== undefined && to.declared === from.declared && id < FIRST_USER_TYPE) return [];
  if (parts.length > 0) return innerRules(type, refuse);
  if (id === TIMETZ) return innerRulesOf({ ...type, column: timeColumn(modifier) }, refuse);
  if (nativeType in MOST_BYTES)
    return from.dialect === to.dialect && from.nativeType === nativeType
      ? []
      : [withinBytes(MOST_BYTES[nativeType])];
  if (/char$/.test(nativeType) && length !== undefined) return cutSpaces(from, length, refuse);
  if (!refuse) return [];
  if (to.type === 'double') return refuseRounding(from, to, refuse);
  if (to.type === 'date') return refuseFinerSeconds(from, to, refuse);
  if (nativeType === 'jsonb') return refuseRepeatedKeys(from, refuse);
  if (
    nativeType !== 'interval' ||
    (modifier < 0 && from.dialect === to.dialect && from.meaning === 'interval')
  )
    return [];
  return [
    refuse('any finer part is dropped', (bytes, start, end) =>
      isFinerInterval(bytes.toString('utf8', start, end), modifier),
    ),
  ];
}

function withinBytes(most: number): Rule {
  return (_, start, end) => {
    if (end - start > most) throw new BadValue(`the text is longer than ${most} byte(s), and would be cut`);
    return undefined;
  };
}

function timeColumn(modifier: number): Column {
  return { name: '', type: 'date', temporal: 'time', scale: modifier < 0 ? 6 : modifier };
}

/** The text goes to the server as it is, so the rules of its parts can only refuse it. */
function innerRules({ column: { declared = '' }, parts }: TypeTree, refuse: Refuse | undefined): Rule[] {
  const rules = parts.map((part) => innerRulesOf(part, refuse));
  if (rules.flat().length === 0) return [];
  const check = textRule((text) => {
    const isList = /^\s*\{/.test(text) || declared.endsWith('[]');
    const values = !isList ? fieldsOf(text) : declared.endsWith('[]') ? elementsOf(text) : rangesOf(text);
    for (const [index, value] of values.entries()) {
      if (value === '' || text === 'empty') continue;
      const bytes = Buffer.from(withoutCurrency(value, parts[index % parts.length]));
      for (const rule of rules[index % parts.length]) rule(bytes, 0, bytes.length, 0);
    }
    return undefined;
  });
  return [check];
}

function withoutCurrency(value: string, { column }: TypeTree): string {
  return column.nativeType === 'money' ? value.replace(/[^\d.]/g, '') : value;
}

/** Our casts never see a date inside another value, and the server would guess at it or drop a part. */
function innerRulesOf(type: TypeTree, refuse: Refuse | undefined): Rule[] {
  const { temporal } = type.column;
  return [
    ...(temporal ? [refusePattern(DAY_OR_MONTH_FIRST, 'a date in it does not start with the year')] : []),
    ...(temporal === 'date'
      ? [refusePattern(/\d[ T][0:.]*[1-9]/, 'a date cannot hold the time of day')]
      : []),
    ...(temporal === 'time' ? [refusePattern(/\d{4}-\d\d?-\d/, 'a time cannot hold the date')] : []),
    ...lossRules(TEXT, temporal ? { ...type, id: 0 } : type, refuse),
  ];
}

function refusePattern(pattern: RegExp, reason: string): Rule {
  return textRule((text) => {
    if (pattern.test(text)) throw new BadValue(reason);
    return undefined;
  });
}
