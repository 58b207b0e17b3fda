// Parquet and Hive have only the real dates of the years 0 to 9999, and the times of one day.

import { secondsOf } from '../../../../record/time/datetime-cell.js';
import { BadValue, type Column, type Rule } from '../../../plugin/index.js';
import { isZeroDate, replaceZeroDate } from '../../../../record/values/zero-date.js';
import { MINUS, ZERO } from '../plain/constants.js';
import { twoDigits } from '../plain/put.js';

/** It comes before any cast of a column whose target has no zero date. */
export function zeroDateToNull({ zeroDateIsNull }: Column): Rule[] {
  return zeroDateIsNull ? [replaceZeroDate(null)] : [];
}

export function calendarRules({ type, temporal }: Omit<Column, 'name'>): Rule[] {
  return type === 'date' ? [temporal === 'time' ? withinOneDay : onCalendar] : [];
}

const onCalendar: Rule = (bytes, start, end) => {
  if (isOrdinaryDay(bytes, start, end) || !Number.isNaN(secondsOf(bytes, start, end))) return undefined;
  const advice = isZeroDate(bytes, start)
    ? ", or make it NULL with zeroDateTimeBehavior=convertToNull in the reader's jdbcUrl"
    : '';
  throw new BadValue(`not a real date in the years 0 to 9999. Declare the type string in "column"${advice}`);
};

/** A day that every month has, in a year of four digits. */
function isOrdinaryDay(bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start + 4] !== MINUS || bytes[end - 1] > ZERO + 9) return false;
  const month = twoDigits(bytes, start + 5);
  const day = twoDigits(bytes, start + 8);
  return month >= 1 && month <= 12 && day >= 1 && day <= 28;
}

const withinOneDay: Rule = (bytes, start) => {
  const hasTwoDigits = bytes[start] !== MINUS && bytes[start + 2] > ZERO + 9;
  if (hasTwoDigits && twoDigits(bytes, start) < 24) return undefined;
  throw new BadValue('the time is not within one day. Declare the type string in "column"');
};
