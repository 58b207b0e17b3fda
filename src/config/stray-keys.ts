import { isSecretName } from '../log/secrets.js';
import type { OptionSchema } from '../loader/option-schema.js';
import { closest } from '../spelling.js';
import type { Findings, StrayKey } from './findings.js';
import { isEncryptedName } from './tree-secrets.js';
import { childPath, filterKeys, fromJson, isInherited, lookUp, Scalar, type Tree } from './tree.js';

/** Whether an option decides rows, values or places, or how they are guarded. */
export function isEssential(key: string, { essential, tuning, secret }: OptionSchema): boolean {
  return essential ?? !(tuning ?? secret ?? isSecretName(key));
}

/** `//`, `_where` and the like, by which people write a comment or switch a key off. */
export function isCommentKey(key: string): boolean {
  return !/^[a-z*]/i.test(key) || /^(comments?|desc|description|notes?|remarks?)$/i.test(key);
}

/** A misspelt or misplaced key is an error if the job would give another result with it. The others are warnings. */
export function checkStrayKeys(
  tree: Tree,
  root: OptionSchema,
  rootPath: string,
  strays: StrayKey[],
  findings: Findings,
): void {
  const unset = strays.length > 0 ? unsetOptions(tree, root, rootPath) : undefined;
  for (const stray of strays) {
    const { key, branch, schema } = stray;
    const path = childPath(stray.path, key);
    const { properties = {} } = schema;
    const isEncrypted = isEncryptedName(key);
    const meant = isEncrypted ? key.slice(1) : closest(key, Object.keys(properties));
    const value = branch.get(key) ?? null;
    const advice = isEncrypted
      ? ' A key with a star holds an encrypted value, which needs job.setting.keyVersion.'
      : meant === undefined
        ? ''
        : ` Did you mean "${meant}"?`;
    const isMisspelt =
      meant !== undefined &&
      stray.affectsResult &&
      !isCommentKey(key) &&
      (isEmpty(branch.get(meant)) || (isInherited(branch, meant) && !isInherited(branch, key))) &&
      Object.hasOwn(properties, meant) &&
      changesResult(meant, value, properties[meant], branch.get(meant));
    const misplaced = unset && misplacement(stray, unset);
    if (misplaced) findings.errors.push(misplaced);
    else if (isMisspelt)
      findings.errors.push(
        `${path} is not a known key, and the job may give a wrong result without it.${advice} Correct it or remove it`,
      );
    else findings.warnings.push(`Unknown key ${path} is ignored.${advice}`);
  }
}

/** The errors for the options of a plugin that stand beside its `parameter` and not in it. */
export function keysBesideParameter(entry: Tree | undefined, path: string, schema: OptionSchema): string[] {
  if (!(entry instanceof Map)) return [];
  const beside = filterKeys(entry, (key) => key !== 'name' && key !== 'parameter');
  return misplacedKeys(beside, path, entry.get('parameter') ?? null, `${path}.parameter`, schema);
}

/** An error for each key of `branch`, which nothing reads, that is an option which `parameter` leaves unset. */
export function misplacedKeys(
  branch: Tree | undefined,
  path: string,
  parameter: Tree,
  parameterPath: string,
  schema: OptionSchema,
): string[] {
  if (!(branch instanceof Map) || branch.size === 0) return [];
  const unset = unsetOptions(parameter, schema, parameterPath);
  return [...branch.keys()].flatMap((key) => misplacement({ key, branch, path }, unset) ?? []);
}

type UnsetOptions = Map<string, { path: string; option: OptionSchema; inherited?: Tree }>;

function misplacement(
  { key, branch, path }: Pick<StrayKey, 'key' | 'branch' | 'path'>,
  unset: UnsetOptions,
): string | undefined {
  const found = [...unset].find(([known, { option }]) => known === key || option.otherNames?.includes(key));
  if (!found || isCommentKey(key)) return undefined;
  const [name, missing] = found;
  if (!changesResult(name, branch.get(key) ?? null, missing.option, missing.inherited)) return undefined;
  const remedy =
    name === key
      ? `Move it into ${missing.path || 'the top of the job file'}`
      : `Set ${childPath(missing.path, name)} instead`;
  return `${childPath(path, key)} has no effect there, and the job may give a wrong result without it. ${remedy}, or remove it`;
}

/** The essential options, at any depth, that the job sets nowhere, and the object that each belongs in. */
function unsetOptions(tree: Tree, root: OptionSchema, rootPath: string): UnsetOptions {
  const unset: UnsetOptions = new Map();
  const given = new Set<string>();
  const visit = (node: Tree | undefined, schema: OptionSchema, path: string, isOwn: boolean): void => {
    const { items, properties = {} } = schema;
    if (items)
      for (const [index, item] of [node].flat().entries()) visit(item, items, childPath(path, index), isOwn);
    for (const [key, option] of Object.entries(properties)) {
      if (!isEssential(key, option)) continue;
      const child = lookUp(node, key);
      const isGiven = isOwn && node instanceof Map && !isEmpty(child) && !isInherited(node, key);
      if (isGiven) given.add(key);
      else if (!unset.has(key)) unset.set(key, { path, option, inherited: child });
      visit(child, option, childPath(path, key), isGiven);
    }
  };
  visit(tree, root, rootPath, true);
  for (const key of given) unset.delete(key);
  return unset;
}

function changesResult(key: string, value: Tree, option: OptionSchema, inherited?: Tree): boolean {
  const { properties } = option;
  if (!isEssential(key, option) || isEmpty(value)) return false;
  if (properties)
    return [...(value instanceof Map ? value : [])].some(
      ([name, child]) =>
        Object.hasOwn(properties, name) &&
        changesResult(name, child, properties[name], lookUp(inherited, name)),
    );
  const text = textOf(value);
  const usual = textOf(inherited ?? fromJson(option.default));
  return text === undefined || text.toLowerCase() !== usual?.toLowerCase();
}

function textOf(value: Tree): string | undefined {
  return value instanceof Scalar ? value.text : typeof value === 'boolean' ? String(value) : undefined;
}

export function isEmpty(value: Tree | undefined): boolean {
  if (Array.isArray(value)) return value.every(isEmpty);
  if (value instanceof Map) return value.size === 0;
  return value instanceof Scalar ? value.text === '' : value === null || value === undefined;
}
