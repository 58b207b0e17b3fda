// How a copy's secrets stay off the command line, and out of its printed job.

import { mapScalars, Scalar, type Branch, type Tree } from '../../config/tree.js';
import { learnSecretsByKey } from '../../config/tree-secrets.js';
import type { OptionSchema } from '../../loader/option-schema.js';
import { isSecretName, Secrets } from '../../log/secrets.js';
import type { End } from './end.js';

/** The environment variables that a printed job needs in place of its secrets. */
export type StandIns = string[];

/** Adds `${env:NAME}` for each option that is not given and whose variable is set. A connection has its own options. */
export function fromEnvironment(end: End, parameter: Branch): Branch {
  if (end.connection !== undefined) return parameter;
  const filled = new Map(parameter);
  for (const [key, { secret, environment }] of Object.entries(end.schemas)) {
    const names = [secret && variableFor(end, key), environment];
    const name = names.find((one) => one && process.env[one]);
    if (name && !filled.has(key)) filled.set(key, new Scalar(`\${env:${name}}`));
  }
  return filled;
}

export function withoutSecrets(end: End, parameter: Branch, standIns: StandIns): Branch {
  const standIn = (key: string): string => {
    const first = variableFor(end, key);
    const name = standIns.includes(first) ? `${first}_${standIns.length + 1}` : first;
    standIns.push(name);
    return `\${env:${name}}`;
  };
  const keyed = new Secrets();
  learnKeyed(parameter, { properties: end.schemas }, keyed);
  return mapScalars(parameter, (scalar, key) => {
    if (scalar.text && (end.schemas[key]?.secret || isSecretName(key))) return new Scalar(standIn(key));
    const inside = new Secrets();
    inside.addFromUrl(scalar.text);
    inside.addFromSql(scalar.text);
    for (const secret of keyed.all) inside.add(secret);
    return inside.all.length > 0 ? new Scalar(inside.replace(scalar.text, () => standIn('secret'))) : scalar;
  }) as Branch;
}

/** Adds the secrets that the options' `secretKeys` name, at any depth. */
function learnKeyed(tree: Tree, { secretKeys, properties, items }: OptionSchema, secrets: Secrets): void {
  if (secretKeys !== undefined) learnSecretsByKey(tree, secrets, new RegExp(secretKeys, 'i'));
  else if (items) for (const item of [tree].flat()) learnKeyed(item, items, secrets);
  else if (tree instanceof Map)
    for (const [key, child] of tree) learnKeyed(child, properties?.[key] ?? {}, secrets);
}

/** DATAX_SOURCE_PASSWORD, or DATAX_TARGET_ACCESS_KEY for `accessKey`. */
function variableFor({ side }: End, key: string): string {
  const words = key.replace(/(?<=[a-z])(?=[A-Z])|\W+/g, '_').toUpperCase();
  return `DATAX_${side === 'reader' ? 'SOURCE' : 'TARGET'}_${words}`;
}
