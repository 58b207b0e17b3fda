import type { OptionSchema } from '../plugin/option-schema.js';
import { isSecretName } from './secrets.js';
import { childPath, Scalar, type Tree } from './tree.js';

/** The part of a plugin's parameters that decides which rows go where: all but secrets and `tuning`. */
export interface Decisive {
  /** By key, in sorted order and as text. Defaults are left out, since a later release may add some. */
  options: Record<string, string>;
  /** The values among them that came from variables, with their paths. */
  variables: string[];
}

export function decisivePart(parameter: Tree, schema: OptionSchema): Decisive {
  const variables: string[] = [];
  const members = (branch: Tree, { properties }: OptionSchema, path: string): [string, string][] =>
    [...(branch instanceof Map ? branch : [])]
      .map(([key, child]) => ({ key, child, option: properties ? properties[key] : {} }))
      .filter(
        ({ key, child, option }) =>
          child !== null && option && !option.secret && !option.tuning && !isSecretName(key),
      )
      .sort((a, b) => (a.key < b.key ? -1 : 1))
      .map(({ key, child, option }) => [key, textOf(child, option, childPath(path, key))]);

  function textOf(tree: Tree, option: OptionSchema, path: string): string {
    if (Array.isArray(tree))
      return `[${tree.map((item, index) => textOf(item, option.items ?? {}, childPath(path, index))).join()}]`;
    if (tree instanceof Map) return JSON.stringify(members(tree, option.items ?? option, path));
    if (!(tree instanceof Scalar)) return JSON.stringify(String(tree));
    if (tree.hasVariable) variables.push(`${path}=${tree.text}`);
    return JSON.stringify(tree.text);
  }

  return { options: Object.fromEntries(members(parameter, schema, '')), variables };
}
