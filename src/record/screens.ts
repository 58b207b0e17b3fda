// A screen says what a rule makes of ordinary cells. The kernel then does that a column at a time, and the rule gets the rest.

import * as code from '../kernel/wasm/codes.js';
import { CELL_BYTES, Workspace } from '../kernel/workspace.js';
import type { Batch } from './batch.js';

/** Some cells, and what becomes of them. A cell that it does not describe goes to its rule. */
export interface Screen {
  /** @internal Its part of the kernel's plan. */
  readonly plan: Buffer;
  /** @internal The most bytes of a cell that it writes. */
  readonly written: number;
}

interface ScreenOptions {
  /** An empty cell becomes NULL. */
  emptyIsNull?: boolean;
}

export interface NumberLimits extends ScreenOptions {
  /** The most digits before the point, after it, and in all. */
  whole?: number;
  scale?: number;
  digits?: number;
  isUnsigned?: boolean;
  /** A number such as `1.5e-7` is kept too, whatever its digits. */
  takesExponents?: boolean;
}

/**
 * A layout has a letter of `yyyyMMddHHmmss` for each digit, and other text that stands as it is. It may end in `.S`
 * for a fraction of a second, and then in `Z`. It has at most 32 bytes before those.
 */
export interface DateForms extends ScreenOptions {
  /** The layouts to read, by default those of a canonical date and datetime. Each has a year, a month and a day. */
  from?: string[];
  /** The layout to write, if cells are not to stay as they are. */
  to?: string;
  /** The most digits of a fraction. */
  scale?: number;
  /** The first and last day, as `2024-02-29`. */
  days?: readonly [first: string, last: string];
  onlyMidnight?: boolean;
}

export const DATE_LAYOUT = 'yyyy-MM-dd';
export const DATETIME_LAYOUT = 'yyyy-MM-dd HH:mm:ss';
export const DATETIME_LAYOUTS = [DATETIME_LAYOUT, `${DATETIME_LAYOUT}.S`];
export const LONGEST_LAYOUT = 32;

const DIGITS = 'yyyyMMddHHmmss';
const MOST_DECIMALS = 9;
const LONGEST_WORD = 8;
const NO_LIMIT = 2 ** 31 - 1;
// An index past a block, for which the kernel's shuffle gives a zero.
const NO_PLACE = 0x80;
const BLOCK = 16;
const COLUMN_NUMBERS = 5;
const SPARE_OUTPUT = 128;

const screens = new WeakMap<object, { screen: Screen; onPassed?: () => void }>();

/**
 * Gives a rule a screen, which must agree with the rule on each cell that it describes. Screens save time only for
 * a column's first rules, up to one that has none. `onPassed` hears that the first has taken some cells of a batch.
 */
export function screened<Rule extends object>(
  rule: Rule,
  screen: Screen | undefined,
  onPassed?: () => void,
): Rule {
  if (screen) screens.set(rule, { screen, onPassed });
  return rule;
}

export function screenOf(rule: object): Screen | undefined {
  return screens.get(rule)?.screen;
}

/** Keeps numbers in plain canonical form, such as `-12.50`. */
export function plainNumbers(limits: NumberLimits = {}): Screen {
  const { whole = NO_LIMIT, scale = NO_LIMIT, digits = NO_LIMIT, isUnsigned } = limits;
  return screenFrom(
    code.NUMBERS,
    limits,
    (isUnsigned ? code.UNSIGNED : 0) | (limits.takesExponents ? code.EXPONENTS : 0),
    [whole, scale, digits],
  );
}

/** Keeps the cells of a `long` that an integer of up to 64 bits holds. */
export function integersOf(bits: number, isUnsigned = false): Screen {
  return screenFrom(code.INTEGERS, {}, isUnsigned ? code.UNSIGNED : 0, [Math.min(bits, 64), 0, 0]);
}

/** Keeps numbers that a float of so many bits would not round. With 64 bits it leaves -0, which some targets lack. */
export function floatsOf(bits: 32 | 64): Screen {
  return screenFrom(code.FLOATS, {}, 0, [bits, 0, 0]);
}

/** Keeps cells of at most so many bytes. */
export function shortTexts(mostBytes: number, options: ScreenOptions & { isAscii?: boolean } = {}): Screen {
  return screenFrom(code.SHORT_TEXTS, options, options.isAscii ? code.ASCII : 0, [mostBytes, 0, 0]);
}

/** Replaces each key by its value. Both have 1 to 8 bytes. */
export function words(replacements: Record<string, string>, options: ScreenOptions = {}): Screen {
  const wordOf = (text: string): Buffer => {
    if (Buffer.byteLength(text) > LONGEST_WORD) throw new Error(`"${text}" is too long for a screen`);
    return Buffer.concat([
      Buffer.concat([Buffer.from(text)], LONGEST_WORD),
      numbersOf([Buffer.byteLength(text)]),
    ]);
  };
  const pairs = Object.entries(replacements).flatMap(([from, to]) => [
    wordOf(from),
    wordOf(to === from ? '' : to),
  ]);
  return { ...screenFrom(code.WORDS, options, 0, [0, 0, 0], pairs), written: LONGEST_WORD };
}

/** Leaves out a fraction that has only zeros. */
export function zeroFractions(): Screen {
  return screenFrom(code.ZERO_FRACTIONS, {}, 0, [0, 0, 0]);
}

/** Keeps or rewrites real dates and times of day. */
export function dates(forms: DateForms = {}): Screen {
  const { from = [DATE_LAYOUT, ...DATETIME_LAYOUTS], to, days = ['0000-01-01', '9999-12-31'] } = forms;
  const scale = Math.min(forms.scale ?? MOST_DECIMALS, MOST_DECIMALS);
  const [first, last] = days.map((day) => Number(day.slice(0, DATE_LAYOUT.length).replaceAll('-', '')));
  const stays = (layout: string): boolean => to === undefined || to === layout || to === `${layout}.S`;
  const read = from.filter((layout) => scale > 0 || !layout.includes('.S'));
  const layouts = [to ?? '', ...read].map((layout, index) =>
    layoutOf(layout, scale, index === 0, stays(layout)),
  );
  const screen = screenFrom(code.DATES, forms, 0, [first, last, Number(!forms.onlyMidnight)], layouts);
  return { ...screen, written: to === undefined ? 0 : Buffer.byteLength(to) + MOST_DECIMALS };
}

function screenFrom(
  kind: number,
  { emptyIsNull }: ScreenOptions,
  bits: number,
  numbers: number[],
  parts: Buffer[] = [],
): Screen {
  const limits = numbers.map((number) => Math.max(0, Math.min(number, NO_LIMIT)));
  const plan = Buffer.concat([
    numbersOf([0, kind, bits | (emptyIsNull ? code.EMPTY_IS_NULL : 0), ...limits]),
    ...parts,
  ]);
  plan.writeInt32LE(plan.length);
  return { plan, written: 0 };
}

/**
 * Its length, its most decimals, its last letter, a bit for each digit and for each other byte, whether such a cell stays, and those other
 * bytes. Then come the places in two blocks: for reading where each digit is found, and for writing which digit a byte gets.
 */
function layoutOf(layout: string, scale: number, isWritten: boolean, stays: boolean): Buffer {
  const [, head, fraction, suffix] = /^(.*?)(\.S)?(Z?)$/s.exec(layout) as RegExpExecArray;
  const text = Buffer.from(head);
  if (text.length > LONGEST_LAYOUT) throw new Error(`"${layout}" is too long for a screen`);
  const others = Buffer.alloc(LONGEST_LAYOUT);
  const places = Buffer.alloc(LONGEST_LAYOUT, NO_PLACE);
  let digitBits = 0;
  let otherBits = 0;
  // A field's letters stand for its last digits.
  for (let at = text.length - 1, digit = 0; at >= 0; at--) {
    digit =
      text[at] === text[at + 1] && digit > 0 ? digit - 1 : DIGITS.lastIndexOf(String.fromCharCode(text[at]));
    if (digit < 0) {
      others[at] = text[at];
      otherBits |= 1 << at;
      continue;
    }
    digitBits |= 1 << at;
    if (isWritten) places[at] = digit;
    else places[digit + (at & BLOCK)] = at % BLOCK;
  }
  const numbers = [
    text.length,
    fraction ? scale : 0,
    suffix.charCodeAt(0) || 0,
    digitBits,
    otherBits,
    Number(stays),
  ];
  return Buffer.concat([numbersOf(numbers), others, places]);
}

function numbersOf(numbers: number[]): Buffer {
  return Buffer.from(Int32Array.from(numbers).buffer);
}

/** What the screens have made of one column. */
export interface Screening {
  /** How many of its rules have screens. */
  stepCount: number;
  /** For each row, the first rule that its cell still needs. Absent if all have passed their screens. */
  steps?: Uint8Array;
  hasNulls: boolean;
}

/** Screens the columns of a batch. `offsets` is set if cells were replaced, and has the new ones. */
export function screenBatch(
  batch: Batch,
  columns: readonly { rules: object[] }[],
): { screenings: (Screening | undefined)[]; offsets?: Int32Array } {
  const { rowCount, memory, schema } = batch;
  const chains = columns.flatMap(({ rules }, column) => {
    const count = rules.findIndex((rule) => !screens.has(rule));
    const chain = rules.slice(0, count < 0 ? undefined : count).map((rule) => screenOf(rule) as Screen);
    return chain.length > 0
      ? [{ column, chain, size: chain.reduce((sum, { plan }) => sum + plan.length, COLUMN_NUMBERS * 4) }]
      : [];
  });
  const screenings: (Screening | undefined)[] = [];
  if (chains.length === 0 || rowCount === 0) return { screenings };

  const workspace = Workspace.open();
  const { rows } = workspace.putBatch(batch);
  const mostWritten = chains.flatMap(({ chain }) => chain).reduce((sum, { written }) => sum + written, 0);
  const output = workspace.reserve(rowCount * mostWritten + SPARE_OUTPUT);
  const steps = workspace.reserve(rowCount * chains.length);
  const plan = workspace.reserve(chains.reduce((sum, { size }) => sum + size, 0));
  let at = plan[0];
  for (const { column, chain, size } of chains) {
    workspace.numbersAt(at, COLUMN_NUMBERS).set([column, size]);
    at += COLUMN_NUMBERS * 4;
    for (const screen of chain) at += screen.plan.copy(workspace.bytes, at);
  }
  const { end, hasReplaced } = workspace.run((kernel) => {
    kernel.screenColumns(...rows, ...output, memory.used - output[0], ...plan, ...steps);
    return { end: kernel.screenedEnd.value >>> 0, hasReplaced: kernel.hasReplaced.value };
  });

  at = plan[0];
  for (const [index, { column, chain, size }] of chains.entries()) {
    const [, , left, nulls, passed] = workspace.numbersAt(at, COLUMN_NUMBERS);
    const own = workspace.bytes.subarray(steps[0] + index * rowCount, steps[0] + (index + 1) * rowCount);
    screenings[column] = {
      stepCount: chain.length,
      steps: left > 0 ? new Uint8Array(own) : undefined,
      hasNulls: nulls > 0,
    };
    if (passed > 0) screens.get(columns[column].rules[0])?.onPassed?.();
    at += size;
  }
  if (!hasReplaced) return { screenings };
  memory.appendBytes(workspace.bytes, output[0], end);
  const count = (rowCount * schema.length * CELL_BYTES) / Int32Array.BYTES_PER_ELEMENT;
  const offsets = memory.offsets(count);
  offsets.set(workspace.numbersAt(rows[1], count));
  return { screenings, offsets };
}
