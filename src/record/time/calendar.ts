// Arithmetic in place of Date, which would cost an object for each cell and rolls 30 February over.

export const DAY = 86400;
export const DATE_LENGTH = 'yyyy-MM-dd'.length;
export const DATETIME_LENGTH = 'yyyy-MM-dd HH:mm:ss'.length;

const DAYS_IN_MONTH = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
const DAYS_IN_400_YEARS = 146097;
// Counting years from 1 March puts the leap day last. This many days lie between 0000-03-01 and 1970-01-01.
const EPOCH_DAY = 719468;

interface CivilDate {
  year: number;
  month: number;
  day: number;
}

export function isRealDate(year: number, month: number, day: number): boolean {
  const leapDay = month === 2 && year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  return day >= 1 && day <= DAYS_IN_MONTH[month - 1] + leapDay;
}

/** Days since 1970-01-01 in the Gregorian calendar, or NaN if there is no such date. */
export function toEpochDay(year: number, month: number, day: number): number {
  if (!isRealDate(year, month, day)) return NaN;
  const days = month > 2 ? daysBeforeYear(year) : daysBeforeYear(year - 1);
  return days + daysBeforeMonth(month > 2 ? month - 3 : month + 9) + day - 1 - EPOCH_DAY;
}

export function fromEpochDay(epochDay: number): CivilDate {
  const days = epochDay + EPOCH_DAY;
  let marchYear = Math.floor((days * 400) / DAYS_IN_400_YEARS) + 1;
  while (daysBeforeYear(marchYear) > days) marchYear--;
  const dayOfYear = days - daysBeforeYear(marchYear);
  const marchMonth = Math.floor((dayOfYear * 5 + 2) / 153);
  const month = ((marchMonth + 2) % 12) + 1;
  return {
    year: month > 2 ? marchYear : marchYear + 1,
    month,
    day: dayOfYear - daysBeforeMonth(marchMonth) + 1,
  };
}

function daysBeforeYear(year: number): number {
  // Dividing whole numbers is far quicker, but rounds towards zero.
  const centuries = year < 0 ? Math.floor(year / 100) : (year / 100) | 0;
  return year * 365 + (year >> 2) - centuries + (centuries >> 2);
}

function daysBeforeMonth(marchMonth: number): number {
  return ((marchMonth * 153 + 2) / 5) | 0;
}
