import { DataxError } from '../errors.js';
import type { Secrets } from '../log/secrets.js';
import { decipherFor } from './secret-keys.js';
import { isEncryptedName } from './tree-secrets.js';
import { childPath, Scalar, type Branch, type Tree } from './tree.js';

// Like DataX, this takes the URL-safe alphabet and missing padding too.
const BASE64 = /^[\w+/-]+={0,2}$/;
const URL_PLACE = /^(?:jdbc:\w+:|[\w+.-]+:(?=\/\/))(\/\/)?([^?]*)/i;

/** Makes the function that turns each `*name` in a tree into `name` with its decrypted value. */
export function treeDecrypter(version: string, secrets: Secrets): (tree: Tree) => Tree {
  const decipher = decipherFor(version);
  const utf8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });

  function decryptText({ text, missing }: Scalar, path: string): string {
    const refusal = (problem: string): DataxError => new DataxError('CONFIG', `${path} ${problem}`);
    if (missing.length > 0) throw refusal('is not Base64: it uses a variable that is blank or not defined');
    const base64 = text.replace(/\s/g, '');
    if (!BASE64.test(base64)) throw refusal('is not Base64, as an encrypted value must be');
    try {
      return utf8.decode(decipher(Buffer.from(base64, 'base64')));
    } catch {
      const cause = 'it was encrypted with another key, or is damaged';
      throw refusal(`cannot be decrypted with the key of version "${version}": ${cause}`);
    }
  }

  function decryptValue(value: Tree, path: string): Tree {
    if (Array.isArray(value)) return value.map((item, index) => decryptValue(item, childPath(path, index)));
    if (value === null) return null;
    if (!(value instanceof Scalar))
      throw new DataxError('CONFIG', `${path} must be encrypted text, or a list of it`);
    const plain = decryptText(value, path);
    secrets.addFromUrl(plain);
    for (const secret of [plain, ...placesIn(plain)]) secrets.add(secret);
    return new Scalar(plain, false, [], value.hasVariable);
  }

  function visit(tree: Tree, path: string): Tree {
    if (Array.isArray(tree)) return tree.map((item, index) => visit(item, childPath(path, index)));
    if (!(tree instanceof Map)) return tree;
    const branch: Branch = new Map();
    for (const [key, child] of tree) {
      if (isEncryptedName(key)) branch.set(key.slice(1), decryptValue(child, childPath(path, key)));
      // An encrypted value wins over a plain one of the same name, whichever comes first.
      else if (!branch.has(key)) branch.set(key, visit(child, childPath(path, key)));
    }
    return branch;
  }

  return (tree) => visit(tree, '');
}

/** Messages seldom quote a URL whole. They name its user, host, database or file. */
function placesIn(text: string): string[] {
  const [, slashes, place] = URL_PLACE.exec(text) ?? [];
  if (!place) return [];
  return slashes ? place.split(/[/,@]/).flatMap((part) => [part, part.replace(/:[^:\]]*$/, '')]) : [place];
}
