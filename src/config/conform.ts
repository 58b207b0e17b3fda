import type { OptionSchema } from '../loader/option-schema.js';
import type { ValueContext } from './findings.js';
import { checkVariables } from './placeholders.js';
import { isEssential } from './stray-keys.js';
import { learnSecrets, learnSecretsByKey } from './tree-secrets.js';
import { childPath, Scalar, toJson, type Branch, type Tree } from './tree.js';

/**
 * Turns a tree into the plain values its schema asks for, wherever that loses nothing: "2" into 2, 123 into
 * "123", one item into a list. What does not fit is left for the validator to describe. Null and blank
 * values become absent.
 */
export function conform(tree: Tree, schema: OptionSchema, context: ValueContext): unknown {
  if (tree === null) return undefined;
  if (schema.deferred) return tree;
  if (schema.type?.[0] === 'string' && !(tree instanceof Map)) {
    const isList = Array.isArray(tree) && schema.type[1] === 'array';
    return conform(tree, { ...schema, type: isList ? 'array' : 'string' }, context);
  }
  if (schema.type?.[0] === 'array') {
    // A list or else a switch, as a writer's header is, or a word that fits a pattern, as a reader's column is.
    const single = tree instanceof Scalar ? conformScalar(tree, { type: schema.type[1] }) : tree;
    const isWord = typeof single === 'string' && schema.pattern && new RegExp(schema.pattern).test(single);
    return isWord || typeof single === 'boolean'
      ? single
      : conform(tree, { ...schema, type: 'array' }, context);
  }
  if (schema.type?.[0] === 'boolean' && tree instanceof Scalar) {
    // A switch, or else one of some words.
    const flag = conformScalar(tree, { type: 'boolean' });
    return typeof flag === 'string' ? conformScalar(tree, { ...schema, type: 'string' }) : flag;
  }
  if (schema.secretKeys !== undefined)
    learnSecretsByKey(tree, context.secrets, new RegExp(schema.secretKeys, 'i'));
  if (schema.secret) learnSecrets(tree, context.secrets, true);
  const conformItems = (items: Tree[], itemSchema: OptionSchema): unknown[] =>
    items.map((item, index) =>
      conform(item, itemSchema, { ...context, path: childPath(context.path, index) }),
    );
  if (schema.type === 'array')
    return conformItems(Array.isArray(tree) ? tree : [tree], schema.items ?? {}).filter(
      (item) => item !== undefined,
    );
  if (Array.isArray(tree)) {
    if (schema.type === 'string' && tree.length === 1) return conform(tree[0], schema, context);
    return conformItems(tree, {}).map((item) => item ?? null);
  }
  if (tree instanceof Map) return conformObject(tree, schema, context);
  if (!(tree instanceof Scalar)) return schema.type === 'string' ? String(tree) : tree;
  if (tree.missing.length > 0) checkVariables(tree, schema, context);
  return conformScalar(tree, schema);
}

function conformObject(branch: Branch, schema: OptionSchema, context: ValueContext): object {
  const { properties = {}, additionalProperties = !schema.properties } = schema;
  const otherwise = additionalProperties === true ? {} : additionalProperties;
  const { path } = context;
  const entries: [string, unknown][] = [];
  for (const [key, child] of branch) {
    const option = Object.hasOwn(properties, key) ? properties[key] : otherwise;
    if (option) {
      const affectsResult = context.affectsResult && isEssential(key, option);
      const inner = { ...context, path: childPath(path, key), affectsResult };
      entries.push([key, conform(child, option, inner)]);
    } else context.strays.push({ key, branch, path, schema, affectsResult: context.affectsResult });
  }
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function conformScalar(scalar: Scalar, schema: OptionSchema): unknown {
  const { text } = scalar;
  const word = text.trim().toLowerCase();
  if (typeof schema.type !== 'string') return toJson(scalar);
  if (word === '' && (schema.type !== 'string' || schema.minLength || schema.enum)) return undefined;
  switch (schema.type) {
    case 'integer':
      return /^[+-]?\d+(\.0*)?$/.test(word) && Number.isSafeInteger(Number(word)) ? Number(word) : text;
    case 'number':
      return /^[+-]?[\d.]+(e[+-]?\d+)?$/.test(word) && Number.isFinite(Number(word)) ? Number(word) : text;
    case 'boolean':
      return word === 'true' || word === 'false' ? word === 'true' : text;
    default:
      return (
        schema.enum?.find((choice) => typeof choice === 'string' && choice.toLowerCase() === word) ?? text
      );
  }
}
