import type { Secrets } from '../log/secrets.js';
import type { OptionSchema } from '../plugin/option-schema.js';
import { didYouMean } from '../spelling.js';
import { isEncryptedName, learnSecrets } from './tree-secrets.js';
import { childPath, Scalar, toJson, type Branch, type Tree } from './tree.js';

export const MOST_WARNINGS = 100;

export interface Findings {
  secrets: Secrets;
  warnings: string[];
  errors: string[];
}

/**
 * Turns a tree into the plain values its schema asks for, wherever that loses nothing: "2" into 2, 123 into
 * "123", one item into a list. What does not fit is left for the validator to describe. Null and blank
 * values become absent.
 */
export function conform(tree: Tree, schema: OptionSchema, path: string, findings: Findings): unknown {
  if (tree === null) return undefined;
  if (schema.deferred) return tree;
  if (schema.type?.[0] === 'string' && !(tree instanceof Map))
    return conform(tree, { ...schema, type: 'string' }, path, findings);
  if (schema.secret) learnSecrets(tree, findings.secrets, true);
  if (schema.type === 'array') {
    const items = (Array.isArray(tree) ? tree : [tree]).map((item, index) =>
      conform(item, schema.items ?? {}, childPath(path, index), findings),
    );
    return items.filter((item) => item !== undefined);
  }
  if (Array.isArray(tree)) {
    if (schema.type === 'string' && tree.length === 1) return conform(tree[0], schema, path, findings);
    return tree.map((item, index) => conform(item, {}, childPath(path, index), findings) ?? null);
  }
  if (tree instanceof Map) return conformObject(tree, schema, path, findings);
  if (!(tree instanceof Scalar)) return schema.type === 'string' ? String(tree) : tree;
  checkVariables(tree, schema, path, findings);
  return conformScalar(tree, schema);
}

function conformObject(branch: Branch, schema: OptionSchema, path: string, findings: Findings): object {
  const { properties = {}, additionalProperties = !schema.properties } = schema;
  const otherwise = additionalProperties === true ? {} : additionalProperties;
  const entries: [string, unknown][] = [];
  for (const [key, child] of branch) {
    const childSchema = Object.hasOwn(properties, key) ? properties[key] : otherwise;
    if (childSchema) entries.push([key, conform(child, childSchema, childPath(path, key), findings)]);
    else if (isEncryptedName(key)) {
      findings.warnings.push(
        `${childPath(path, key)} is ignored. A key with a star holds an encrypted value, which needs job.setting.keyVersion.`,
      );
    } else {
      const hint = findings.warnings.length < MOST_WARNINGS ? didYouMean(key, Object.keys(properties)) : '';
      findings.warnings.push(`Unknown key ${childPath(path, key)} is ignored.${hint}`);
    }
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

function checkVariables(
  { text, missing }: Scalar,
  schema: OptionSchema,
  path: string,
  findings: Findings,
): void {
  for (const { token, blank } of missing) {
    const braced = token.startsWith('${');
    // Inside a longer password, what looks like a variable may be part of the secret.
    const name = schema.secret && text !== '' && text !== token ? 'a variable' : token;
    const problem = `${path} uses ${name}, which is ${blank ? 'blank' : 'not defined'}`;
    // "$gte" and "pa$$word" are usually meant as they stand, so only SQL and paths get a word about them.
    const remedy = token.includes(':') ? '' : '. Give it a value with -p "-Dname=value"';
    if (schema.strictVariables && (braced || blank)) findings.errors.push(problem + remedy);
    else if (schema.strictVariables || braced || blank) findings.warnings.push(`${problem}.`);
  }
}
