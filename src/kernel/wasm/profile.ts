// Notes the forms of each column's values, from which src/sdk/files/infer chooses its type.

import { atMost, byteAt, QUOTE } from './bytes';
import { CELL, endOf, isNull, startOf } from './cells';
import { afterDigits, digitsAt, digitValues, LOWER_E, MINUS, PIECE, PLUS, POINT, ZERO } from './digits';
import { COLON, isPlainJson, OPEN_LIST, OPEN_OBJECT } from './json-values';
import { fitsInteger, isDouble } from './number-limits';
import { BOOL, CHECKS_NESTED, EXPONENT, FRACTION, INEXACT, INTEGER, NESTED, NUMBER } from './profile-codes';
import { ODD_FLOAT, ODD_JSON, PADDED, POINT_ZERO, PROFILE_NUMBERS, READS_DATES } from './profile-codes';
import { READS_JSON, TEXT, WIDE } from './profile-codes';
import { secondsScale, timeForms } from './time-forms';

/** A float of 64 bits keeps every number of so many digits. */
const SURE_DIGITS: usize = 15;
// Words as little-endian numbers.
const TRUE: u32 = 0x65757274;
const FALS: u32 = 0x736c6166;
const NAN: u32 = 0x4e614e;
const INFINITY: u64 = 0x7974696e69666e49;

/** Adds the cells to a table that has a profile for each column. Returns whether any has changed. */
export function profileColumns(
  bytes: usize,
  cells: usize,
  rowCount: usize,
  width: usize,
  profiles: usize,
  profilesEnd: usize,
  bits: i32,
): bool {
  let hasChanged = false;
  const cellsEnd = cells + rowCount * width * CELL;
  for (let profile = profiles; profile < profilesEnd; profile += PROFILE_NUMBERS * 4, cells += CELL) {
    const before = v128.load(profile);
    const isShort = load<i32>(profile) === (NUMBER | INTEGER) && load<usize>(profile, 4) <= SURE_DIGITS;
    const first = isShort
      ? afterNaturals(bytes, cells, cellsEnd, width * CELL, load<usize>(profile, 4), bits)
      : cells;
    profileColumn(bytes, first, cellsEnd, width * CELL, profile, bits);
    if (v128.any_true(v128.xor(before, v128.load(profile)))) hasChanged = true;
  }
  return hasChanged;
}

/** Passes over the commonest cells of all, which tell nothing new of a column of integers. */
function afterNaturals(
  bytes: usize,
  cell: usize,
  cellsEnd: usize,
  stride: usize,
  mostDigits: usize,
  bits: i32,
): usize {
  const opener = bits & READS_JSON ? QUOTE : -1;
  for (; cell < cellsEnd; cell += stride) {
    if (isNull(cell)) continue;
    const start = startOf(cell, bytes);
    const length = endOf(cell, bytes) - start;
    const digits = usize(ctz(~i8x16.bitmask(atMost(digitValues(start), i8x16.splat(9)))));
    const mayStart = i32(byteAt(start) !== ZERO) | i32(length === 1);
    if (!(i32(length - 1 < min(digits, mostDigits)) & mayStart & i32(byteAt(start - 1) !== opener))) break;
  }
  return cell;
}

function profileColumn(
  bytes: usize,
  cell: usize,
  cellsEnd: usize,
  stride: usize,
  profile: usize,
  bits: i32,
): void {
  let forms = load<i32>(profile);
  let mostWhole = load<usize>(profile, 4);
  let leastScale = load<usize>(profile, 8);
  let mostScale = load<usize>(profile, 12);
  for (; cell < cellsEnd && !(forms & TEXT); cell += stride) {
    if (isNull(cell)) continue;
    const start = startOf(cell, bytes);
    const end = endOf(cell, bytes);
    const digits = start + usize(byteAt(start) === MINUS);
    let at = inline.always(afterRun(digits, end));
    const whole = at - digits;
    // The quote of a JSON string still stands before its cell.
    const isString = (bits & READS_JSON) !== 0 && byteAt(start - 1) === QUOTE;
    if (at < end && (byteAt(at) === MINUS || byteAt(at) === COLON)) {
      forms |= bits & READS_DATES ? timeForms(start, end) : TEXT;
      mostScale = max(mostScale, secondsScale);
      continue;
    }
    if (isString || at <= digits) {
      forms |= isString ? TEXT : wordForms(start, end, forms, bits);
      continue;
    }
    const startsWithZero = byteAt(digits) === ZERO;
    let scale: usize = 0;
    if (at === end) forms |= NUMBER | INTEGER;
    else {
      if (byteAt(at) === POINT) {
        scale = inline.always(afterRun(at + 1, end)) - at - 1;
        at += scale + usize(scale > 0);
      }
      if (at < end) {
        forms |= exponentForms(start, at, end, whole === 1 && !startsWithZero, scale, bits);
        continue;
      }
      // What varies at random within a column is combined without branches.
      forms |= NUMBER | FRACTION | (select(POINT_ZERO, PADDED, scale === 1) * i32(byteAt(end - 1) === ZERO));
    }
    forms |= TEXT * (i32(startsWithZero) & i32(whole > 1));
    if (i32(startsWithZero) & i32(digits > start) & i32(byteAt(end - 1) === ZERO) && isZero(digits, end))
      forms |= ODD_FLOAT;
    if (whole + scale > SURE_DIGITS) forms |= inline.always(longForms(start, end, whole, scale, forms));
    mostWhole = max(mostWhole, whole);
    leastScale = min(leastScale, scale);
    mostScale = max(mostScale, scale);
  }
  store<i32>(profile, forms);
  store<usize>(profile, mostWhole, 4);
  store<usize>(profile, leastScale, 8);
  store<usize>(profile, mostScale, 12);
}

/** The place after a run of digits. A float's may or may not fill a block, so this takes two at once. */
function afterRun(at: usize, end: usize): usize {
  const run = usize(ctz(~inline.always(digitsAt(at))));
  return min(run < PIECE ? at + run : afterDigits(at), end);
}

/** For a number with more digits than a float is sure to keep. `known` are the column's forms so far. */
function longForms(start: usize, end: usize, whole: usize, scale: usize, known: i32): i32 {
  if (scale === 0 && whole > 18 && !fitsInteger(start, end, 64, false)) return WIDE | INEXACT;
  if (known & INEXACT) return 0;
  // Past 2 ** 53, the shortest text of a float ends in zeros that the float does not have.
  const isExact =
    whole > SURE_DIGITS ? scale === 0 && fitsInteger(start, end, 54, false) : isDouble(start, end);
  return isExact ? 0 : INEXACT;
}

/** Outside JSON, only the forms in which programs print floats count, so that a code such as 1e5 or 12E3 is text. */
function exponentForms(
  start: usize,
  letter: usize,
  end: usize,
  isNormal: bool,
  scale: usize,
  bits: i32,
): i32 {
  const hasSign = byteAt(letter + 1) === PLUS || byteAt(letter + 1) === MINUS;
  const first = letter + 1 + usize(hasSign);
  if ((byteAt(letter) | 0x20) !== LOWER_E || first >= end || afterDigits(first) < end) return TEXT;
  if (!(bits & READS_JSON) && !(isNormal && (hasSign || scale > 0))) return TEXT;
  if (!isDouble(start, end)) return TEXT;
  return NUMBER | EXPONENT | (scale > 0 || bits & READS_JSON ? FRACTION : 0);
}

function wordForms(start: usize, end: usize, known: i32, bits: i32): i32 {
  const length = end - start;
  const word = load<u32>(start);
  if (length === 4 ? word === TRUE : length === 5 && word === FALS && byteAt(start + 4) === LOWER_E)
    return BOOL;
  const sign = usize(byteAt(start) === MINUS);
  if (length === 3 ? (word & 0xffffff) === NAN : length === 8 + sign && load<u64>(start + sign) === INFINITY)
    return NUMBER | ODD_FLOAT;
  if (!(bits & READS_JSON) || (byteAt(start) !== OPEN_OBJECT && byteAt(start) !== OPEN_LIST)) return TEXT;
  return !(bits & CHECKS_NESTED) || known & ODD_JSON || isPlainJson(start, end) ? NESTED : NESTED | ODD_JSON;
}

function isZero(at: usize, end: usize): bool {
  while (at < end && byteAt(at) <= ZERO) at++;
  return at === end;
}
