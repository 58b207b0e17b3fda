// Makes the members of an object the fields of a record, by their keys.

import { BACKSLASH, byteAt, copy, sameBytes, SPACE } from './bytes';
import { ABSENT, ESCAPED, KEEPS_JSON, QUOTED, STAND_IN } from './codes';
import { unescape } from './escapes';
import { KEY, keysInOrder, MEMBER, scanObject } from './json-objects';
import { FIELD, putField } from './records';

const UPPER_A: i32 = 0x41;
const LOWER_Z: i32 = 0x7a;
const NO_FIELD: usize = usize.MAX_VALUE;

let keys: usize = 0;
export let keyCount: usize = 0;
/** A hash table of fields, each plus one. Its size is a power of two, and more than the keys. */
let slots: usize = 0;
let slotMask: usize = 0;
let members: usize = 0;
let membersEnd: usize = 0;
let scratch: usize = 0;
let scratchEnd: usize = 0;
let anyKeepsJson = false;

/** Whether the last object has a key that is not in the table, and one that may be meant for a key that it lacks. */
export let hasOtherKey = false;
export let hasStandIn = false;

export function setKeys(
  table: usize,
  count: usize,
  hashes: usize,
  hashesEnd: usize,
  memberTable: usize,
  memberTableEnd: usize,
  room: usize,
  roomEnd: usize,
): void {
  keys = table;
  keyCount = count;
  slots = hashes;
  slotMask = (hashesEnd - hashes) / 4 - 1;
  members = memberTable;
  membersEnd = memberTableEnd;
  scratch = room;
  scratchEnd = roomEnd;
  anyKeepsJson = false;
  memory.fill(hashes, 0, hashesEnd - hashes);
  for (let field: usize = 0; field < count; field++) {
    const key = keys + field * KEY;
    store<u32>(slotOf(keys + load<usize>(key), load<usize>(key, 4)), field + 1);
    if (keepsJson(field)) anyKeepsJson = true;
  }
}

/**
 * Fills a field for each key. False unless the text is a valid object that has no key twice. `chosen` is 0, or gives
 * each field's member.
 */
export function findFields(start: usize, end: usize, fields: usize, chosen: usize): bool {
  const count = scanObject(start, end, members, membersEnd, scratch, scratchEnd, keys, keyCount);
  if (count < 0) return false;
  hasOtherKey = hasStandIn = false;
  const known = chosen === 0 ? keysInOrder : 0;
  let field: usize = 0;
  for (; field < known; field++) {
    if (load<i32>(keys + field * KEY, 8) & STAND_IN) hasStandIn = true;
    moveValue(members + field * MEMBER, fields + field * FIELD);
  }
  for (let other = known; other < keyCount; other++) {
    const member = chosen === 0 ? -1 : load<i32>(chosen + other * 4);
    if (member < 0) store<i32>(fields + other * FIELD, ABSENT, 8);
    else if (keepsJson(other)) moveValue(members + usize(member) * MEMBER, fields + other * FIELD);
    else moveValue(unescaped(members + usize(member) * MEMBER), fields + other * FIELD);
  }
  for (
    let member = members + known * MEMBER;
    chosen === 0 && member < members + usize(count) * MEMBER;
    member += MEMBER
  ) {
    // After a missing key, the others mostly go on in their order.
    const isNext =
      field < keyCount &&
      load<i32>(member, 8) === QUOTED &&
      isKey(field, load<usize>(member), load<usize>(member, 4) - load<usize>(member));
    const own = isNext ? field : lookUp(member);
    if (own === NO_FIELD) {
      hasOtherKey = true;
      if (mayStandIn(member)) hasStandIn = true;
      continue;
    }
    if (load<i32>(fields + own * FIELD, 8) !== ABSENT) return false;
    if (load<i32>(keys + own * KEY, 8) & STAND_IN) hasStandIn = true;
    moveValue(member, fields + own * FIELD);
    field = own + 1;
  }
  if (anyKeepsJson) addQuotes(fields);
  return true;
}

function keepsJson(field: usize): bool {
  return (load<i32>(keys + field * KEY, 8) & KEEPS_JSON) !== 0;
}

function addQuotes(fields: usize): void {
  for (let index: usize = 0, field = fields; index < keyCount; index++, field += FIELD)
    if (load<i32>(field, 8) & QUOTED && keepsJson(index))
      putField(field, load<usize>(field) - 1, load<usize>(field, 4) + 1, QUOTED);
}

function moveValue(member: usize, field: usize): void {
  putField(field, load<usize>(member, FIELD), load<usize>(member, FIELD + 4), load<i32>(member, FIELD + 8));
}

/** Two fields may be given one member, whose escapes must be undone only once. */
function unescaped(member: usize): usize {
  const value = member + FIELD;
  if (load<i32>(value, 8) & ESCAPED)
    putField(
      value,
      load<usize>(value),
      unescape(load<usize>(value), load<usize>(value, 4), BACKSLASH),
      QUOTED,
    );
  return member;
}

function lookUp(member: usize): usize {
  let start = load<usize>(member);
  let end = load<usize>(member, 4);
  if (load<i32>(member, 8) & ESCAPED) {
    end = unescape(scratch, copy(start, end, scratch), BACKSLASH);
    start = scratch;
  }
  return load<usize>(slotOf(start, end - start)) - 1;
}

/** The table has each wanted key in lower case too. What else makes two keys alike is left to the caller. */
function mayStandIn(member: usize): bool {
  const start = load<usize>(member);
  const length = load<usize>(member, 4) - start;
  for (let done: usize = 0; done < length; done++) {
    const byte = byteAt(start + done);
    if (byte <= SPACE || byte > LOWER_Z || byte === BACKSLASH) return true;
    store<u8>(scratch + done, u32(byte - UPPER_A) < 26 ? byte | SPACE : byte);
  }
  return load<u32>(slotOf(scratch, length)) !== 0;
}

/** The slot that has this key, or else a free one. */
function slotOf(text: usize, length: usize): usize {
  let hash: usize = 0;
  for (let at = text; at < text + length; at++) hash = (hash ^ byteAt(at)) * 0x9e3779b1;
  let slot = slots + ((hash ^= hash >> 15) & slotMask) * 4;
  while (load<u32>(slot) !== 0 && !isKey(load<usize>(slot) - 1, text, length))
    slot = slots + (++hash & slotMask) * 4;
  return slot;
}

function isKey(field: usize, text: usize, length: usize): bool {
  const key = keys + field * KEY;
  return load<usize>(key, 4) === length && sameBytes(text, keys + load<usize>(key), length);
}
