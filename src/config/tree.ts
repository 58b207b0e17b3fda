import type { Json } from '../json.js';

export interface MissingVariable {
  /** The variable as written: `${day}` or `$day`. */
  token: string;
  blank: boolean;
  /** The variable's offset in the text. */
  at: number;
  /** Why it could not be read. That fails the job wherever the variable stands. */
  problem?: string;
}

/** A string or a number, as text, so that no digit is lost before the schema says which it should be. */
export class Scalar {
  constructor(
    readonly text: string,
    readonly isNumber = false,
    readonly missing: MissingVariable[] = [],
    readonly hasVariable = false,
  ) {}
}

export type Branch = Map<string, Tree>;

/** A parsed job or config file, before any schema is applied. */
export type Tree = null | boolean | Scalar | Tree[] | Branch;

export function childPath(path: string, key: string | number): string {
  if (typeof key === 'number') return `${path}[${key}]`;
  return path ? `${path}.${key}` : key;
}

export function lookUp(tree: Tree | undefined, ...keys: string[]): Tree | undefined {
  return keys.reduce((node, key) => (node instanceof Map ? node.get(key) : undefined), tree);
}

/** For each merged object, the keys that only its fallback gave. */
const inheritedKeys = new WeakMap<Branch, Set<string>>();

/** Whether the key was filled in from defaults, such as those of core.json. */
export function isInherited(branch: Branch, key: string): boolean {
  return inheritedKeys.get(branch)?.has(key) ?? false;
}

export function filterKeys(branch: Branch, keeps: (key: string) => boolean): Branch {
  const kept = new Map([...branch].filter(([key]) => keeps(key)));
  inheritedKeys.set(kept, inheritedKeys.get(branch) ?? new Set());
  return kept;
}

/** Fills the gaps of `winner` from `fallback`. Objects merge key by key; a list is replaced whole. */
export function merge(winner: Tree | undefined, fallback: Tree | undefined): Tree {
  if (!(winner instanceof Map && fallback instanceof Map)) return winner ?? fallback ?? null;
  const keys = new Set([...winner.keys(), ...fallback.keys()]);
  const merged = new Map([...keys].map((key) => [key, merge(winner.get(key), fallback.get(key))]));
  inheritedKeys.set(
    merged,
    new Set([...fallback.keys()].filter((key) => (winner.get(key) ?? null) === null)),
  );
  return merged;
}

/** The first of the trees wins. */
export function mergeAll(trees: Tree[]): Tree {
  return trees.reduceRight((fallback, winner) => merge(winner, fallback));
}

/** Plain JSON. A number that JavaScript would print differently stays text. */
export function toJson(tree: Tree): Json {
  if (Array.isArray(tree)) return tree.map(toJson);
  if (tree instanceof Map) return Object.fromEntries([...tree].map(([key, value]) => [key, toJson(value)]));
  if (!(tree instanceof Scalar)) return tree;
  return tree.isNumber && String(Number(tree.text)) === tree.text ? Number(tree.text) : tree.text;
}

/** JSON that parses to the same tree. `show` may replace a scalar's text, and gets the key that it stands under. */
export function toText(tree: Tree, show?: (text: string, key: string) => string, key = ''): string {
  if (Array.isArray(tree)) return `[${tree.map((item) => toText(item, show, key)).join()}]`;
  if (tree instanceof Map)
    return `{${[...tree].map(([name, child]) => `${JSON.stringify(name)}:${toText(child, show, name)}`).join()}}`;
  if (!(tree instanceof Scalar)) return String(tree);
  const text = show?.(tree.text, key) ?? tree.text;
  return tree.isNumber && text === tree.text ? text : JSON.stringify(text);
}

export function fromJson(value: Json | undefined): Tree {
  if (Array.isArray(value)) return value.map(fromJson);
  if (value === undefined || value === null || typeof value === 'boolean') return value ?? null;
  if (typeof value !== 'object') return new Scalar(String(value), typeof value === 'number');
  return new Map(Object.entries(value).map(([key, child]) => [key, fromJson(child)]));
}

/** The same tree with each scalar changed. `change` also gets the key that the scalar stands under. */
export function mapScalars(tree: Tree, change: (scalar: Scalar, key: string) => Scalar, key = ''): Tree {
  if (Array.isArray(tree)) return tree.map((item) => mapScalars(item, change, key));
  if (tree instanceof Map)
    return new Map([...tree].map(([name, child]) => [name, mapScalars(child, change, name)]));
  return tree instanceof Scalar ? change(tree, key) : tree;
}

/** The same tree, with each value noted as coming from a variable. */
export function fromVariable(tree: Tree): Tree {
  return mapScalars(tree, ({ text, isNumber, missing }) => new Scalar(text, isNumber, missing, true));
}
