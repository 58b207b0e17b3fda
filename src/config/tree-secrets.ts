import { isSecretName, MASK, type Secrets } from '../log/secrets.js';
import { Scalar, toText, type Tree } from './tree.js';

/** DataX's mark for an encrypted value: one star before the name. */
export function isEncryptedName(name: string): boolean {
  return /^\*[^*]/.test(name);
}

/** Adds the values under secret names, the logins of URLs and the passwords in SQL. */
export function learnSecrets(tree: Tree, secrets: Secrets, isSecret = false): void {
  if (Array.isArray(tree)) for (const item of tree) learnSecrets(item, secrets, isSecret);
  else if (tree instanceof Map)
    for (const [key, value] of tree) learnSecrets(value, secrets, isSecret || isSecretName(key));
  else if (tree instanceof Scalar && isSecret) secrets.add(tree.text);
  else if (tree instanceof Scalar) {
    secrets.addFromUrl(tree.text);
    secrets.addFromSql(tree.text);
  }
}

/** Adds the values under some keys of an object, or of a URL's query. */
export function learnSecretsByKey(tree: Tree, secrets: Secrets, keys: RegExp): void {
  if (tree instanceof Map) for (const [key, value] of tree) learnSecrets(value, secrets, keys.test(key));
  if (!(tree instanceof Scalar)) return;
  for (const [, key, value] of tree.text.matchAll(/[?&]([^?&=#]*)=([^&#]*)/g))
    if (keys.test(key)) secrets.add(value);
}

/** The job as one line of JSON, for the log. */
export function maskedText(tree: Tree, secrets: Secrets): string {
  return toText(tree, (text, key) => (isSecretName(key) ? MASK : secrets.mask(text)));
}
