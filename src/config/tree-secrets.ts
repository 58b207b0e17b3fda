import { isSecretName, MASK, type Secrets } from '../log/secrets.js';
import { Scalar, type Tree } from './tree.js';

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

/** The job as one line of JSON, for the log. */
export function maskedText(tree: Tree, secrets: Secrets, isSecret = false): string {
  if (Array.isArray(tree)) return `[${tree.map((item) => maskedText(item, secrets, isSecret)).join(',')}]`;
  if (tree instanceof Map) {
    const members = [...tree].map(
      ([key, value]) => `${JSON.stringify(key)}:${maskedText(value, secrets, isSecretName(key))}`,
    );
    return `{${members.join(',')}}`;
  }
  if (!(tree instanceof Scalar)) return String(tree);
  const shown = isSecret ? MASK : secrets.mask(tree.text);
  return tree.isNumber && shown === tree.text ? shown : JSON.stringify(shown);
}
