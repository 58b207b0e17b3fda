// JSONPaths, and what a job's `resultKey` and `column` choose of a document.

import type { ReadOptions } from '../../plugin/format-options.js';
import { DataxError, type Json } from '../../plugin/index.js';
import { looseName } from '../read/column-specs.js';

/** The keys and list indexes that lead to a value. */
export type JsonPath = (string | number)[];

/** The keys that choose the rows and values of JSON documents. */
export interface JsonOptions extends Pick<ReadOptions, 'column'> {
  /** The JSONPath of the items. */
  resultKey?: string;
  /** The texts in `column` are JSONPaths. Otherwise they are keys, unless an `index` starts with `$`. */
  hasPaths?: boolean;
  /** Addax's word for a document on each line. */
  singleLine?: boolean;
}

/** A value that is taken from each item. `given` is its path as the job spells it. */
export interface PathColumn {
  name: string;
  path: JsonPath;
  given: string;
  isOptional: boolean;
}

/** What `JsonItems` takes from a document. */
export interface ItemSelection {
  /** Where the items lie. */
  path: JsonPath;
  /** Whether that must be a list, is one item whatever it is, or may be a list or one object. */
  holds: 'list' | 'item' | 'either';
  /** Without these, each item is taken whole. */
  columns?: PathColumn[];
  /** The `column` that reads the lines of these items. */
  column: ReadOptions['column'];
}

const EVERY = Symbol('[*]');
const MOST_STEPS = 64;
const STEP = /\.([^.[\]]+)|\[\s*(?:(\d{1,9})|(\*)|'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)")\s*\]/sy;
const UNSUPPORTED: [RegExp, string][] = [
  [/^\.\./, 'a recursive descent (..)'],
  [/^\.\*(?![^.[])/, 'a wildcard for keys (.*)'],
  [/^\.\w+\(\)/, 'a function'],
  [/^\[\s*\?/, 'a filter'],
  [/^\[\s*\(/, 'a script'],
  [/^\[[\s\d-]*:/, 'a slice'],
  [/^\[\s*(-?\d+|'[^'\\]*'|"[^"\\]*")\s*,/, 'a union'],
  [/^\[\s*-\d/, 'a negative index'],
];

function stepsOf(text: string, option: string): (string | number | typeof EVERY)[] {
  const refuse = (problem: string): never => {
    const forms = `The forms are $.a.b, a.b, $.a[0], $['a b'] and $.rows[*].id`;
    throw new DataxError('CONFIG', `${option} is ${JSON.stringify(text)}, ${problem}. ${forms}`);
  };
  const rest = /^\$($|[.[])/.test(text) ? text.slice(1) : /^[.[]/.test(text) ? text : `.${text}`;
  const steps = [];
  for (let at = 0; at < rest.length; at = STEP.lastIndex) {
    const form = UNSUPPORTED.find(([start]) => start.test(rest.slice(at)));
    if (form) refuse(`but ${form[1]} is not supported`);
    STEP.lastIndex = at;
    const [, key, index, every, single, double] = STEP.exec(rest) ?? refuse('which is no JSONPath');
    const unquoted = (quoted: string): string => {
      const json = quoted.replace(/\\.|"/gs, (part) => (part === '"' ? '\\"' : part === "\\'" ? "'" : part));
      try {
        return JSON.parse(`"${json}"`) as string;
      } catch {
        return refuse('whose quotes hold a bad escape');
      }
    };
    steps.push(every ? EVERY : index ? Number(index) : (key ?? unquoted(single ?? double)));
    if (steps.length > MOST_STEPS) refuse(`which has more than ${MOST_STEPS} steps`);
  }
  return steps;
}

/** The parts of a path before and after its `[*]`. */
function partsOf(text: string, option: string): { list?: JsonPath; path: JsonPath } {
  const steps = stepsOf(text, option);
  const at = steps.indexOf(EVERY);
  if (at !== steps.lastIndexOf(EVERY))
    throw new DataxError('CONFIG', `${option} is "${text}", but a second wildcard is not supported`);
  return {
    list: at < 0 ? undefined : (steps.slice(0, at) as JsonPath),
    path: steps.slice(at + 1) as JsonPath,
  };
}

/** Reads a JSONPath to one value. `option` names it in errors. */
export function parseJsonPath(text: string, option: string): JsonPath {
  const { list, path } = partsOf(text, option);
  if (list) throw new DataxError('CONFIG', `${option} is "${text}", but a wildcard is not supported there`);
  return path;
}

/** Whether two paths have the same steps. */
export function isSamePath(one: JsonPath, other: JsonPath): boolean {
  return one.length === other.length && one.every((step, at) => step === other[at]);
}

/** Checks a job's paths. Each value is taken from its own item, so that a missing one cannot shift the others. */
export function selectItems({ column, resultKey, hasPaths, singleLine }: JsonOptions): ItemSelection {
  const result = resultKey === undefined ? undefined : partsOf(resultKey, 'resultKey');
  if (result?.list && result.path.length > 0)
    throw new DataxError(
      'CONFIG',
      `resultKey is "${resultKey}", but a wildcard is supported only at its end`,
    );
  const whole: ItemSelection = {
    path: result?.list ?? result?.path ?? [],
    holds: result?.list ? 'list' : 'either',
    column,
  };
  const entries = Array.isArray(column) ? column : [];
  if (!hasPaths && !entries.some((entry) => textIn(entry, 'index')?.startsWith('$'))) return whole;

  const lists: (JsonPath | undefined)[] = [];
  const columns: PathColumn[] = [];
  const taken = new Set<string>();
  const named = entries.map((entry, place): Json => {
    const given = pathIn(entry, place);
    if (given === undefined) return entry;
    const { list, path } = partsOf(given, `column[${place}]`);
    const own = typeof entry === 'object' ? (entry as Record<string, Json>) : {};
    const first = textIn(entry, 'name') ?? (path.join('_').trim() || 'value');
    let name = first;
    for (let count = 2; taken.has(looseName(name)); count++) name = `${first}_${count}`;
    taken.add(looseName(name));
    lists.push(list);
    columns.push({ name, path, given, isOptional: textIn(entry, 'optional') === 'true' });
    return { ...Object.fromEntries(Object.entries(own).filter(([key]) => key !== 'index')), name };
  });
  if (columns.length === 0) return whole;

  const list = lists.find(Boolean);
  if (!list) {
    const isLineOfList = singleLine && !result && columns.some(({ path }) => typeof path[0] === 'number');
    return { ...whole, holds: isLineOfList ? 'item' : whole.holds, columns, column: named };
  }
  const listed = columns[lists.indexOf(list)].given;
  if (result) throw new DataxError('CONFIG', `"${listed}" has a wildcard, but resultKey gives the rows`);
  const other = columns.find((_, at) => !lists[at] || !isSamePath(lists[at], list));
  if (!other) return { path: list, holds: 'list', columns, column: named };
  const rule = 'Each row is one item, so all paths must be the same up to their [*]';
  throw new DataxError('CONFIG', `"${other.given}" and "${listed}" are not in the same list. ${rule}`);
}

/** Undefined for an entry that takes nothing from the item. */
function pathIn(entry: Json, place: number): string | undefined {
  if (typeof entry === 'string') return entry === '*' ? undefined : entry;
  if (typeof entry !== 'object' || !entry || Array.isArray(entry)) return undefined;
  if (entry.value !== undefined || entry.meta !== undefined) return undefined;
  if (entry.aliases) throw new DataxError('CONFIG', `column[${place}] has aliases, which a path cannot have`);
  const index = textIn(entry, 'index');
  const name = textIn(entry, 'name');
  if (index !== undefined) return /^\d+$/.test(index) ? `$[${index}]` : index;
  return name && `$[${JSON.stringify(name)}]`;
}

function textIn(entry: Json, key: string): string | undefined {
  const value = typeof entry === 'object' && !Array.isArray(entry) ? entry?.[key] : undefined;
  return typeof value === 'object' ? undefined : value?.toString().trim() || undefined;
}
