// Arrays, maps and tuples as text. Jobs get them as JSON, and may give them as JSON or as ClickHouse prints them.

import { BadValue } from 'datax-ts/plugin';
import { unescape } from './syntax.js';
import type { Type } from './types.js';

/** A number is its text, so that it keeps every digit. */
export type Value = string | null | Value[] | { entries: [key: Value, value: Value][] };

const TOKEN = /\s*("[^"\\]*(?:\\.[^"\\]*)*"|'[^'\\]*(?:\\.[^'\\]*)*'|[\w.+-]+|\S)/gsy;
const WORD = /^(-?\d+(\.\d*)?([eE][+-]?\d+)?|true|false|-?(nan|inf|NaN|Infinity))$/;
const CLOSING: Record<string, string | undefined> = { '[': ']', '(': ')', '{': '}' };
const DEEPEST = 100;
export const NOT_FINITE: Record<string, string | undefined> = {
  nan: 'NaN',
  '-nan': 'NaN',
  inf: 'Infinity',
  '-inf': '-Infinity',
};

export function parseValue(text: string): Value {
  // Tokens are found one by one, since each quote without an end costs a pass over all the rest.
  const tokens = text.matchAll(TOKEN);
  let next = tokens.next().value?.[1];
  function take(): string {
    const token = next ?? notJson();
    next = tokens.next().value?.[1];
    return token;
  }
  function takes(token: string): boolean {
    const isNext = next === token;
    if (isNext) take();
    return isNext;
  }

  function listOf<T>(closing: string, item: () => T): T[] {
    const items: T[] = [];
    if (takes(closing)) return items;
    do items.push(item());
    while (takes(','));
    return takes(closing) ? items : notJson();
  }

  function value(depth: number): Value {
    const token = take();
    const closing = CLOSING[token];
    if (closing === undefined || depth > DEEPEST) return scalarOf(token);
    if (token !== '{') return listOf(closing, () => value(depth + 1));
    return { entries: listOf(closing, () => [value(depth + 1), takes(':') ? value(depth + 1) : notJson()]) };
  }

  const whole = value(0);
  return next === undefined ? whole : notJson();
}

function scalarOf(token: string): string | null {
  if (token === 'null' || token === 'NULL') return null;
  if (WORD.test(token)) return token;
  if (token.length < 2 || !/^["']/.test(token)) notJson();
  if (token.startsWith("'")) return printedText(token.slice(1, -1));
  try {
    const text = JSON.parse(token) as string;
    // Half of a surrogate pair would become U+FFFD.
    return /\p{Cs}/u.test(text) ? notJson() : text;
  } catch {
    return notJson();
  }
}

/** Other programs print lists in single quotes too, with escapes such as Python's \x41, which would only lose their backslash. */
function printedText(escaped: string): string {
  const [, other] = /(\\.)/su.exec(escaped.replace(/\\[0bfnrt\\'"`]/g, '')) ?? [];
  if (other)
    throw new BadValue(
      `the value has ${other} in single quotes, where ClickHouse never prints it. Give it as JSON`,
    );
  return unescape(escaped);
}

function notJson(): never {
  throw new BadValue('the value is not valid JSON');
}

/** For a value as the server has printed it, with its instants in UTC. */
export function toJson(value: Value, type: Type): string {
  const { family, parts, names, facts } = type;
  if (value === null) return 'null';
  if (typeof value === 'string') {
    if (facts.temporal === 'instant') return `"${value}Z"`;
    if (facts.float && value in NOT_FINITE) return `"${NOT_FINITE[value]}"`;
    return facts.type === 'string' || facts.type === 'date' ? JSON.stringify(value) : value;
  }
  if (!Array.isArray(value)) {
    const keyOf = (json: string): string => (json.startsWith('"') ? json : JSON.stringify(json));
    return `{${value.entries.map(([key, item]) => `${keyOf(toJson(key, parts[0]))}:${toJson(item, parts[1])}`).join()}}`;
  }
  const items = value.map((item, index) => toJson(item, parts[family === 'Array' ? 0 : index]));
  if (!names) return `[${items.join()}]`;
  return `{${items.map((item, index) => `${JSON.stringify(names[index])}:${item}`).join()}}`;
}
