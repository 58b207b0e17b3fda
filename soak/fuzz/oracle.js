import assert from 'node:assert/strict';
import { DataxError } from '../../src/errors.js';
import { BadValue } from '../../src/record/convert.js';

/** What shows that a mistake of ours, or a refused allocation, was only wrapped. */
const RUNTIME_WORDS =
  /undefined|\[object |is out of range|outside (the|buffer) bounds|out of bounds|is not (a function|iterable)|Cannot (read|convert)|Invalid (typed )?(array|string) length|allocation failed|call stack|unreachable/i;

/** Gives `{ value }`, or `{ error }` if that is a clear one. */
export async function attempt(work) {
  try {
    return { value: await work() };
  } catch (error) {
    if (!(error instanceof DataxError) || error.code === 'INTERNAL') throw error;
    if (RUNTIME_WORDS.test(error.message))
      throw new Error(`unclear: ${error.message}\n${error.cause?.stack ?? ''}`, { cause: error });
    return { error };
  }
}

/** The result, or undefined if the value would make its row dirty. */
export function unlessBad(work) {
  try {
    return work();
  } catch (error) {
    if (error instanceof BadValue) return undefined;
    throw error;
  }
}

/** What some rules make of a cell's text. */
export const applied = (rules, text) =>
  rules.reduce((cell, rule) => {
    const bytes = Buffer.from(cell);
    return Buffer.from(rule(bytes, 0, bytes.length, 0) ?? bytes).toString();
  }, text);

/** One text for all spellings of a decimal number, or undefined if it is none. */
export function exactNumber(text) {
  const [, sign, whole, fraction = '', power = 0] =
    /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (sign === undefined) return undefined;
  let [digits, exponent] = [BigInt(sign + whole + fraction), BigInt(power) - BigInt(fraction.length)];
  if (digits === 0n) return '0';
  while (digits % 10n === 0n) [digits, exponent] = [digits / 10n, exponent + 1n];
  return `${digits}e${exponent}`;
}

/** The result of a reference, or undefined if it refuses the input. */
export function orUndefined(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export const utf8 = (bytes) => new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);

const plain = (rows) =>
  rows.map((row) => row.map((cell) => (cell instanceof Uint8Array ? Buffer.from(cell) : cell)));

export function assertRows(actual, expected) {
  assert(expected, 'it gives rows where the reference refuses');
  assert.deepEqual(plain(actual), plain(expected));
}

/** Each record is a row with the expected values, or is dirty. `lines` are the rows' numbers, from 1. */
export function assertRecords({ rows, lines, dirty }, expected) {
  assert(expected, 'it gives rows where the reference refuses');
  assert.equal(rows.length + dirty.length, expected.length, 'records are lost or made up');
  assertRows(
    rows,
    lines.map((line) => expected[line - 1]),
  );
}

/** For references: passes over bytes, and throws at their end. */
export class Cursor {
  constructor(bytes) {
    this.rest = bytes;
  }

  take(count) {
    assert(count >= 0 && count <= this.rest.length);
    const taken = this.rest.subarray(0, Number(count));
    this.rest = this.rest.subarray(taken.length);
    return taken;
  }

  byte() {
    return this.take(1)[0];
  }

  /** Gives `value`, if nothing is left. */
  end(value) {
    assert.equal(this.rest.length, 0);
    return value;
  }
}
