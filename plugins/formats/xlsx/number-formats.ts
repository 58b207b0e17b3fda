// A date is stored as a number, so only its cell's format tells that it is one.

/** What a format shows of a number. */
export const Shown = { number: 0, date: 1, datetime: 2, time: 3, duration: 4, dateOrTime: 5 } as const;
export type Shown = (typeof Shown)[keyof typeof Shown];

// Those from 27 to 58 are Chinese, Japanese or Korean, which disagree about some. Those from 71 are Thai.
const BUILT_IN: [Shown, number[]][] = [
  [Shown.date, [14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 54, 57, 58, 71, 72, 73, 74, 81]],
  [Shown.datetime, [22, 77]],
  [Shown.time, [18, 19, 20, 21, 32, 33, 45, 47, 75, 76, 78, 80]],
  [Shown.duration, [46, 79]],
  [Shown.dateOrTime, [34, 35, 52, 53, 55, 56]],
];

/** Quoted and escaped text, padding, and brackets that hold no elapsed time. */
const LITERALS = /"[^"]*"|[\\_*].|\[(?!(?:h+|m+|s+)\])[^[\]]*\]|general|standard/gi;

export function shownByBuiltIn(id: number): Shown {
  return BUILT_IN.find(([, ids]) => ids.includes(id))?.[0] ?? Shown.number;
}

export function shownByCode(code: string): Shown {
  const sections = code.replace(LITERALS, '').toLowerCase().split(';');
  const letters = (sections.find((section) => section.trim() !== '') ?? '').replace(/(s\]?)[.,]0+/, '$1');
  if (/[0#?]/.test(letters)) return Shown.number;
  if (/\[[hms]/.test(letters)) return Shown.duration;
  const hasTime = /[hs]|am\/pm/.test(letters);
  // An e is the year of an era, and aaa is the day of the week.
  const hasDate = (hasTime ? /[yde]|mmm|aaa/ : /[ydem]|aaa/).test(letters);
  if (hasDate) return hasTime ? Shown.datetime : Shown.date;
  return hasTime ? Shown.time : Shown.number;
}
