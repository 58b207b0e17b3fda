import { BadValue, type Rule } from 'datax-ts/plugin';
import { textRule } from '#toolkit';
import type { Watch } from '../../common/values/rounding.js';

const HOLDS_DATES = /^(date|time).*\[\]$|^(date|ts|tstz)(multi)?range|^time(\(\d\))? with time zone/;
const MAY_ROUND = /\(\d|^(real|double precision|money|name|"char"|interval \w.*)\[\]$/;
const DAY_OR_MONTH_FIRST = /(?<![\d:.-])\d\d?([-/.])\d\d?\1\d{2,4}/;

function refuse(pattern: RegExp, reason: string): Rule {
  return textRule((text) => {
    if (pattern.test(text)) throw new BadValue(reason);
    return undefined;
  });
}

/** Arrays, ranges and `timetz` travel as text, so our casts never see the values inside them. */
export function innerRules(declared: string, watch: Watch): Rule[] {
  const rules = MAY_ROUND.test(declared)
    ? [watch('the server may round or cut the values inside it', () => true)]
    : [];
  if (!HOLDS_DATES.test(declared)) return rules;
  rules.push(refuse(DAY_OR_MONTH_FIRST, 'a date in it does not start with the year'));
  if (declared.startsWith('date'))
    rules.push(refuse(/\d[ T][0:.]*[1-9]/, 'a date cannot hold the time of day'));
  if (/^time\b/.test(declared)) rules.push(refuse(/\d{4}-\d\d?-\d/, 'a time cannot hold the date'));
  return rules;
}
