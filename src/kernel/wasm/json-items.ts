// Writes the items of a JSON document as lines: each whole, or as an object of the values at some paths.

import { atMost, BACKSLASH, BLOCK, byteAt, copy, firstOf, lengthOf, LF, putByte, putToken } from './bytes';
import { QUOTE, repeated, sameBytes, SPACE, textOf } from './bytes';
import {
  BAD_ITEM,
  ESCAPED,
  IN_LIST,
  IN_SEQUENCE,
  INCOMPLETE,
  NO_ROOM,
  PATH_NODE_BYTES,
  WHOLE,
} from './codes';
import { unescape } from './escapes';
import { afterNested, afterScalar, afterString, COMMA, end, FAILED, has, NULL } from './json-objects';
import { setEnd, skipSpace, stringKind } from './json-objects';
import { CLOSE_LIST, CLOSE_OBJECT, COLON, OPEN_LIST, OPEN_OBJECT } from './json-values';

// The paths are a tree of nodes, whose places count from its root. These are the numbers of a node:
const NODE: usize = PATH_NODE_BYTES;
/** Where its key lies, or else its index in a list. The length is -1 for an index. */
const STEP = 0;
const KEY_LENGTH = 4;
const CHILDREN = 8;
const CHILDREN_END = 12;
/** The tokens, such as `,"id":`, of the columns that take its value. */
const LABELS = 16;
const LABELS_END = 20;
/** The token of any column at or below it. */
const ANY_LABEL = 24;
/** The last item that had it. */
const STAMP = 28;

// An item after a longer gap catches up with its line only in part.
const MOST_EMPTY_LINES: i32 = 1 << 12;

let root: usize = 0;
let scratch: usize = 0;
let scratchEnd: usize = 0;
let to: usize = 0;
let outputEnd: usize = 0;
let isFull = false;
let stamp: u32 = 0;

/**
 * Takes the item at `at` and those that follow it, and returns why it stopped. `found` gets the end of the last one, the
 * end of the output, the count, and the line breaks passed and written. The output is `lag` lines behind the text, and
 * catches up by empty ones. `room` must be as large as the text.
 */
export function takeItems(
  at: usize,
  textEnd: usize,
  isLast: bool,
  setting: i32,
  paths: usize,
  room: usize,
  roomEnd: usize,
  output: usize,
  limit: usize,
  keepsLines: bool,
  lag: i32,
  found: usize,
): i32 {
  setEnd(textEnd);
  root = paths;
  scratch = room;
  scratchEnd = roomEnd;
  outputEnd = limit;
  isFull = false;
  let taken = at;
  let count = 0;
  let passed = 0;
  let written = 0;
  let result: i32 = WHOLE;
  while (at < end) {
    const before = keepsLines ? linesIn(taken, at) : 0;
    const empty = keepsLines ? max(0, min(lag + passed + before - written, MOST_EMPTY_LINES)) : 0;
    to = output;
    if (empty > 0 && hasRoom(empty)) {
      memory.fill(to, u8(LF), empty);
      to += empty;
    }
    const after = putItem(at);
    // A number that ends with the text may go on.
    if (after > end || (after === end && !isLast))
      result = after === FAILED && closesInText(at) ? BAD_ITEM : INCOMPLETE;
    else if (isFull) result = NO_ROOM;
    if (result !== WHOLE) break;
    if (keepsLines) passed += before + linesIn(at, after);
    written += empty + 1;
    count++;
    output = to;
    at = skipSpace((taken = after));
    if (setting === IN_LIST && has(at, COMMA)) at = skipSpace(at + 1);
    else if (setting !== IN_SEQUENCE || !has(at, OPEN_OBJECT)) break;
  }
  store<u32>(found, taken);
  store<u32>(found, output, 4);
  store<i32>(found, count, 8);
  store<i32>(found, passed, 12);
  store<i32>(found, written, 16);
  return result;
}

/** An item that no path can lead into is written as it is, so that its row is dirty rather than all NULL. */
function putItem(at: usize): usize {
  const line = to;
  stamp++;
  const after = afterValue(at, root);
  if (after > end || !hasRoom(3)) return after;
  if (!isProjected(byteAt(at))) {
    if (hasRoom(after - at + 1)) to = putByte(LF, putCompact(at, after));
    return after;
  }
  to = max(to, putByte(OPEN_OBJECT, line));
  to = putByte(LF, putByte(CLOSE_OBJECT, to));
  return after;
}

function isProjected(first: i32): bool {
  if (numberOf(root, LABELS) < numberOf(root, LABELS_END)) return true;
  for (let child = placeOf(root, CHILDREN); child < placeOf(root, CHILDREN_END); child += NODE)
    if (first === (numberOf(child, KEY_LENGTH) < 0 ? OPEN_LIST : OPEN_OBJECT)) return true;
  return false;
}

/** `node` is 0 for a value that no path leads to. */
function afterValue(at: usize, node: usize): usize {
  if (at >= end) return FAILED;
  const first = byteAt(at);
  let after: usize;
  if (first === QUOTE) after = afterString(at, false);
  else if (first !== OPEN_OBJECT && first !== OPEN_LIST) after = afterScalar(at, true);
  else if (node === root || (node !== 0 && numberOf(node, CHILDREN) < numberOf(node, CHILDREN_END)))
    after = afterMembers(at, node);
  else after = afterNested(at, scratch, scratchEnd);
  if (node === 0 || after > end) return after;
  store<u32>(node + STAMP, stamp);
  for (let label = placeOf(node, LABELS); label < placeOf(node, LABELS_END);) {
    if (!hasRoom(lengthOf(label) + after - at)) break;
    to = putToken(label, to);
    to = first === OPEN_OBJECT || first === OPEN_LIST ? putCompact(at, after) : copy(at, after, to);
    label = textOf(label) + lengthOf(label);
  }
  return after;
}

function afterMembers(at: usize, node: usize): usize {
  const closer = byteAt(at) === OPEN_OBJECT ? CLOSE_OBJECT : CLOSE_LIST;
  const first = placeOf(node, CHILDREN);
  const last = placeOf(node, CHILDREN_END);
  let likely = first;
  if (has((at = skipSpace(at + 1)), closer)) return at + 1;
  for (let index: usize = 0; ; index++) {
    let step = index;
    let length = -1;
    if (closer === CLOSE_OBJECT) {
      if (!has(at, QUOTE)) return FAILED;
      step = at + 1;
      const afterKey = afterString(at, false);
      if (!has((at = skipSpace(afterKey)), COLON)) return FAILED;
      length = i32(afterKey - 1 - step);
      if (stringKind & ESCAPED && first < last) {
        length = i32(unescape(scratch, copy(step, afterKey - 1, scratch), BACKSLASH) - scratch);
        step = scratch;
      }
      at = skipSpace(at + 1);
    }
    const child = first < last ? childAt(step, length, first, last, likely) : 0;
    if (child !== 0) {
      likely = child + NODE < last ? child + NODE : first;
      if (load<u32>(child + STAMP) === stamp) putTwice(placeOf(child, ANY_LABEL));
    }
    at = skipSpace(afterValue(at, child));
    if (!has(at, COMMA)) break;
    at = skipSpace(at + 1);
  }
  return has(at, closer) ? at + 1 : FAILED;
}

/** Members mostly come in the order of the columns, so the search starts at the `likely` one and goes round. */
function childAt(step: usize, length: i32, first: usize, last: usize, likely: usize): usize {
  let child = likely;
  do {
    if (
      numberOf(child, KEY_LENGTH) === length &&
      (length < 0 ? numberOf(child, STEP) === i32(step) : sameBytes(step, placeOf(child, STEP), length))
    )
      return child;
    child = child + NODE < last ? child + NODE : first;
  } while (child !== likely);
  return 0;
}

/** A key on a path that comes twice has no one value. The line then has a key twice too, which makes its row dirty. */
function putTwice(label: usize): void {
  for (let time = 0; time < 2 && hasRoom(lengthOf(label) + 4); time++) {
    store<u32>((to = putToken(label, to)), NULL);
    to += 4;
  }
}

/** A value with line breaks or tabs loses its white space. Returns where the copy ends. */
function putCompact(from: usize, after: usize): usize {
  let at = from;
  for (let plain = BLOCK; plain === BLOCK && at < after; at += plain)
    plain = firstOf(atMost(v128.load(at), repeated(SPACE - 1)));
  if (at >= after) return copy(from, after, to);
  let next = to;
  for (at = from; at < after;) {
    const byte = byteAt(at);
    if (byte === QUOTE) {
      const start = at;
      next = copy(start, (at = afterString(at, false)), next);
    } else {
      if (byte > SPACE) next = putByte(byte, next);
      at++;
    }
  }
  return next;
}

/** Tells a damaged item from one that more text may complete. */
function closesInText(at: usize): bool {
  for (let depth = 0; at < end; at++) {
    const byte = byteAt(at);
    if (byte === QUOTE)
      for (at++; at < end && byteAt(at) !== QUOTE; at++) {
        if (byteAt(at) < SPACE) return true;
        if (byteAt(at) === BACKSLASH) at++;
      }
    else if (byte === OPEN_OBJECT || byte === OPEN_LIST) depth++;
    else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST ? --depth <= 0 : byte === COMMA && depth === 0)
      return true;
  }
  return false;
}

function linesIn(at: usize, after: usize): i32 {
  let count = 0;
  for (; at < after; at += BLOCK) {
    const breaks = i8x16.bitmask(i8x16.eq(v128.load(at), repeated(LF)));
    count += popcnt(breaks & ((1 << i32(min(after - at, BLOCK))) - 1));
  }
  return count;
}

function hasRoom(size: usize): bool {
  if (to + size + BLOCK > outputEnd) isFull = true;
  return !isFull;
}

function numberOf(node: usize, member: i32): i32 {
  return load<i32>(node + member);
}

function placeOf(node: usize, member: i32): usize {
  return root + load<usize>(node + member);
}
