// Replaces plain values by their indexes in a dictionary. Its hash table is made anew for each page.

import { BLOCK, copy, firstOf } from './bytes';
import { DECLINED } from './codes';
import { MOST_ENTRIES } from './plain-codes';

const SLOT_BITS: u64 = 16;
const SLOT_MASK: usize = (1 << 16) - 1;
/** Values that collide this often are left without a dictionary, so that none can make the search quadratic. */
const MOST_PROBES: usize = 200;
/** 2 ** 64 divided by the golden ratio. */
const SPREAD: u64 = 0x9e3779b97f4a7c15;

// A slot has an entry's index plus one, or 0. For each entry there is its key and its place.
const SLOTS = memory.data(2 << 16);
const KEYS = memory.data(MOST_ENTRIES * 8);
const PLACES = memory.data(MOST_ENTRIES * 4);

export let entryCount: u32 = 0;

/**
 * The entries are plain values too. New ones are appended, up to `mostEntries` in all. Each value's index takes two
 * bytes. Returns where the entries end, or `DECLINED` if they do not fit.
 */
export function indexValues(
  width: usize,
  value: usize,
  index: usize,
  indexesEnd: usize,
  mostEntries: u32,
  entries: usize,
  entriesEnd: usize,
  roomEnd: usize,
): usize {
  memory.fill(SLOTS, 0, (SLOT_MASK + 1) * 2);
  entryCount = 0;
  for (let at = entries; at < entriesEnd; at += sizeAt(at, width)) {
    const key = keyOf(at, sizeAt(at, width));
    const slot = slotOf(key, at, sizeAt(at, width), width);
    if (slot === 0 || !add(slot, key, at, MOST_ENTRIES)) return DECLINED;
  }
  for (; index + 2 <= indexesEnd; index += 2) {
    const size = sizeAt(value, width);
    const key = inline.always(keyOf(value, size));
    const slot = inline.always(slotOf(key, value, size, width));
    if (slot === 0) return DECLINED;
    if (load<u16>(slot) === 0) {
      if (roomEnd - entriesEnd < size + BLOCK || !add(slot, key, entriesEnd, mostEntries)) return DECLINED;
      entriesEnd = copy(value, value + size, entriesEnd);
    }
    store<u16>(index, load<u16>(slot) - 1);
    value += size;
  }
  return entriesEnd;
}

/** A byte array's length counts as part of it. */
function sizeAt(at: usize, width: usize): usize {
  return width > 0 ? width : 4 + load<usize>(at);
}

/** Up to eight bytes are their own key. */
function keyOf(at: usize, size: usize): u64 {
  if (size <= 8) return load<u64>(at) & (u64.MAX_VALUE >> u64(64 - size * 8));
  const last = at + size - 8;
  let key: u64 = 0;
  for (; at < last; at += 8) key = rotl((key ^ load<u64>(at)) * SPREAD, 29);
  return key ^ load<u64>(last);
}

/** The slot that has the value or is free for it, or 0. */
function slotOf(key: u64, at: usize, size: usize, width: usize): usize {
  const keyIsValue = width - 1 < 8;
  // One product alone would crowd some sequences, such as whole seconds in microseconds.
  const mixed = key * SPREAD;
  const first = usize(((mixed ^ (mixed >> 32)) * SPREAD) >> (64 - SLOT_BITS));
  for (let probe = first; probe < first + MOST_PROBES; probe++) {
    const slot = SLOTS + (probe & SLOT_MASK) * 2;
    const entry = usize(load<u16>(slot));
    if (entry === 0) return slot;
    if (load<u64>(KEYS + (entry - 1) * 8) !== key) continue;
    if (keyIsValue || isSame(at, load<usize>(PLACES + (entry - 1) * 4), size)) return slot;
  }
  return 0;
}

function isSame(first: usize, second: usize, size: usize): bool {
  for (let done: usize = 0; done < size; done += BLOCK) {
    const same = firstOf(i8x16.ne(v128.load(first + done), v128.load(second + done)));
    if (same < BLOCK) return done + same >= size;
  }
  return true;
}

function add(slot: usize, key: u64, place: usize, mostEntries: u32): bool {
  if (entryCount >= min(mostEntries, u32(MOST_ENTRIES))) return false;
  store<u64>(KEYS + entryCount * 8, key);
  store<u32>(PLACES + entryCount * 4, place);
  store<u16>(slot, ++entryCount);
  return true;
}
