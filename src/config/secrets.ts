import { closest } from './spelling.js';
import { Scalar, type Tree } from './tree.js';

const MASK = '******';
const SECRET_WORD =
  'passw(?:or)?d|passphrase|pwd|secret|token|credential|signature|(?:access|api|private)_?key';
const SECRET_NAME = new RegExp(`${SECRET_WORD}|(?:^|_)(?:pass|pw)$|^\\*\\w`, 'i');
const URL_LOGIN = /(:\/\/[^\s/:@]*:)([^\s/]+)(?=@)/g;
const URL_PARAMETER = new RegExp(`([?&;][\\w.-]{0,40}(?:${SECRET_WORD})\\w{0,20}=)([^&\\s]+)`, 'gi');
// A short secret such as "1" is masked only where it stands alone, or no message would stay readable.
const SHORT_SECRET = 6;

/** Includes misspellings, since the value of "pasword" is no less secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) || closest(name, ['password']) !== undefined;
}

/** Knows the secrets of one run and removes them from text. */
export class Secrets {
  private readonly values = new Set<string>();
  private pattern?: RegExp;

  add(value: string): void {
    // A variable that was never filled in is no secret, and messages must be able to name it.
    if (value.trim() === '' || /^\$\{[^{}]*\}$/.test(value)) return;
    this.values.add(value).add(JSON.stringify(value).slice(1, -1));
    if (!/\p{Surrogate}/u.test(value)) this.values.add(encodeURIComponent(value));
    this.pattern = undefined;
  }

  addFromUrl(text: string): void {
    for (const [, , value] of [...text.matchAll(URL_LOGIN), ...text.matchAll(URL_PARAMETER)]) {
      this.add(value);
      this.add(new URLSearchParams(`value=${value}`).get('value') ?? '');
    }
  }

  addFromTree(tree: Tree, secret = false): void {
    if (Array.isArray(tree)) for (const item of tree) this.addFromTree(item, secret);
    else if (tree instanceof Map)
      for (const [key, value] of tree) this.addFromTree(value, secret || isSecretName(key));
    else if (tree instanceof Scalar && secret) this.add(tree.text);
    else if (tree instanceof Scalar) this.addFromUrl(tree.text);
  }

  mask(text: string): string {
    if (this.values.size === 0) return text;
    this.pattern ??= new RegExp(
      [...this.values]
        .sort((a, b) => b.length - a.length)
        .map(toPattern)
        .join('|'),
      'g',
    );
    return text.replace(this.pattern, MASK);
  }

  /** Masks the strings inside a JSON value, leaving its numbers and structure alone. */
  maskJson<T>(value: T): T {
    const text = JSON.stringify(value, (_, item: unknown) =>
      typeof item === 'string' ? this.mask(item) : item,
    );
    return JSON.parse(text) as T;
  }

  /** The job as one line of JSON, for the log. */
  echo(tree: Tree, secret = false): string {
    if (Array.isArray(tree)) return `[${tree.map((item) => this.echo(item, secret)).join(',')}]`;
    if (tree instanceof Map) {
      const members = [...tree].map(
        ([key, value]) => `${JSON.stringify(key)}:${this.echo(value, isSecretName(key))}`,
      );
      return `{${members.join(',')}}`;
    }
    if (!(tree instanceof Scalar)) return String(tree);
    const shown = secret ? MASK : this.mask(tree.text);
    return tree.isNumber && shown === tree.text ? shown : JSON.stringify(shown);
  }
}

function toPattern(secret: string): string {
  const escaped = secret.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  return secret.length < SHORT_SECRET ? `(?<![A-Za-z0-9])${escaped}(?![A-Za-z0-9])` : escaped;
}
