import { mapTexts } from '../json.js';
import { closest } from '../spelling.js';

export const MASK = '******';
const SECRET_WORD =
  'passw(?:or)?d|passphrase|pwd|secret|token|credential|signature|(?:access|api|private)[_.-]?key|account\\.key|keystore\\.key|jaas';
const SECRET_NAME = new RegExp(`${SECRET_WORD}|(?:^|_)(?:pass|pw)$|^(?:authorization|cookie)$|^\\*\\w`, 'i');
const URL_LOGIN = /(:\/\/[^\s/:@]*:)([^\s/]+)(?=@)/g;
const SECRET_PARAMETER = `[?&;][\\w.-]{0,40}(?:${SECRET_WORD})\\w{0,20}=`;
const URL_PARAMETER = new RegExp(`(${SECRET_PARAMETER})([^&\\s]+)`, 'gi');
// Kafka's login is one parameter, which has spaces unless somebody escaped them.
const JAAS_PARAMETER = /([?&]sasl\.jaas\.config=)([^&]+)/gi;
// A JDBC URL is a whole value, so a password in it may hold a slash, a space or an & that nobody escaped.
const JDBC_LOGIN = /^(\s*jdbc:[^/]*\/\/[^/:@[]*:)(?!\d+[/,?])(.+)@/gis;
const JDBC_PARAMETER = new RegExp(`(${SECRET_PARAMETER})((?:[^&]|&(?![^&=]*=)){1,1000})`, 'gi');
// As in jdbc:oracle:thin:scott/tiger@host, where the password may be in quotes.
const ORACLE_LOGIN = /^\s*(?:jdbc:)?oracle:\w+:[^/@]+\/(?:(.+)@|([^@]+)$)/is;
// As in ;password={a;b}, with }} for a brace, and in a descriptor's (wallet_password=a).
const SECRET_KEY = String.raw`\s{0,9}[\w.-]{0,40}(?:${SECRET_WORD})\w{0,20}\s{0,9}=\s{0,9}`;
const PROPERTY = new RegExp(
  String.raw`;${SECRET_KEY}((?:\{((?:[^}]|\}\})*))?(?:[^;]|;(?![\w\s.]{1,80}=|\s*$))*)`,
  'gi',
);
const DESCRIPTOR_ENTRY = new RegExp(String.raw`\(${SECRET_KEY}(?:"([^"]*)|([^)]*))`, 'gi');
const PROPERTIES_URL = /^\s*(?:jdbc:)?(?:sqlserver|mssql):\/\/(?:\[[\da-f:.]*\])?[^:/?@;]*(?::\d+)?\s*;/i;
// A short secret such as "1" is masked only where it stands alone, or no message would stay readable.
const SHORT_SECRET = 6;
// A server may quote only a part of a statement, and so of a secret in it. Such a part is masked from this length on,
// and from SHORT_SECRET on where a quotation is cut after a secret's start or begins before its end.
const FRAGMENT = 12;
const MOST_FRAGMENTS = 1 << 16;
const CUT_AFTER = /^(['"`…]|\.\.\.|$)/;
const CUT_BEFORE = /['"`….]/;
const SQL_PASSWORD = /\b(?:identified\s+(?:with\s+\w+\s+)?by|password)\s*[=(]?\s*'((?:[^']|''){1,1000})'/gi;
const LONGEST_IN_URL = 256;
const WORD_CHARACTER = /[A-Za-z0-9]/;

/** Whether a key names a secret. Misspellings count, since the value of "pasword" is no less secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name) || closest(name, ['password']) !== undefined;
}

/** Knows secrets and removes them from text. The job's log has one. A plugin needs its own for those that it fetches. */
export class Secrets {
  private readonly values = new Set<string>();
  // The secrets' lengths, by first character. One regex of all secrets would fail, quoting them, once a secret is as long as a key file.
  private readonly lengths = new Map<number, Set<number>>();

  private readonly fragments = new Set<string>();
  private readonly heads = new Set<string>();
  private readonly tails = new Set<string>();

  /** Has the value masked from now on, also where a text quotes only a part of it. */
  add(value: string): void {
    // A variable that was never filled in is no secret, and messages must be able to name it.
    if (value.trim() === '' || /^\$\{[^{}]*\}$/.test(value)) return;
    this.remember(value);
    this.remember(JSON.stringify(value).slice(1, -1));
    if (!/\p{Surrogate}/u.test(value)) this.remember(encodeURIComponent(value));
    // Inside a URL, what follows an & is taken for an option, and may be named as an unknown one.
    for (const option of value
      .slice(0, LONGEST_IN_URL)
      .split(/&(?:amp;)?/)
      .slice(1))
      this.add(option.split('=', 1)[0]);
  }

  /** The secrets, in the order in which they became known. */
  get all(): string[] {
    return [...this.values];
  }

  /** Adds the passwords and tokens in a URL. */
  addFromUrl(text: string): void {
    const hasProperties = PROPERTIES_URL.test(text);
    if (hasProperties || /^\s*jdbc:(sqlserver|mssql)/i.test(text))
      for (const [, value, inBraces = ''] of text.matchAll(PROPERTY))
        for (const form of [value.trim(), inBraces, inBraces.replaceAll('}}', '}')]) this.add(form);
    if (hasProperties) return;
    if (/^\s*(jdbc:)?oracle:/i.test(text))
      for (const match of [ORACLE_LOGIN.exec(text), ...text.matchAll(DESCRIPTOR_ENTRY)])
        this.add((match?.[1] ?? match?.[2] ?? '').replace(/^"(.*)"$/s, '$1'));
    const found = new Set<string>();
    const loose = /^\s*jdbc:/i.test(text) ? [JDBC_LOGIN, JDBC_PARAMETER] : [];
    for (const pattern of [URL_LOGIN, URL_PARAMETER, JAAS_PARAMETER, ...loose])
      for (const match of text.matchAll(pattern)) found.add(match[2]);
    for (const value of found) {
      this.add(value);
      // Some drivers separate their options with semicolons.
      this.add(value.split(';', 1)[0]);
      this.add(new URLSearchParams(`value=${value}`).get('value') ?? '');
    }
  }

  /** Adds the passwords in a statement. */
  addFromSql(text: string): void {
    for (const [, password] of text.matchAll(SQL_PASSWORD)) this.add(password);
  }

  /** The text with asterisks in place of each secret. */
  mask(text: string): string {
    if (this.values.size === 0) return text;
    let masked = '';
    let end = 0;
    for (let at = 0; at < text.length; at++) {
      const length = Math.max(this.secretLengthAt(text, at), this.partLengthAt(text, at));
      if (length === 0) continue;
      // Secrets that overlap share one mask.
      if (at >= end) masked += text.slice(end, at) + MASK;
      end = Math.max(end, at + length);
    }
    return masked + text.slice(end);
  }

  /** Like `mask`, but it can be undone: of secrets that overlap, only the first and longest is replaced. */
  replace(text: string, standIn: (secret: string) => string): string {
    let replaced = '';
    for (let at = 0; at < text.length;) {
      const length = this.secretLengthAt(text, at);
      replaced += length > 0 ? standIn(text.slice(at, at + length)) : text[at];
      at += length || 1;
    }
    return replaced;
  }

  /** Masks the strings inside a JSON value, leaving its numbers and structure alone. */
  maskJson<T>(value: T): T {
    return mapTexts(value, (text) => this.mask(text));
  }

  private remember(value: string): void {
    this.values.add(value);
    const first = value.charCodeAt(0);
    this.lengths.set(first, (this.lengths.get(first) ?? new Set<number>()).add(value.length));
    // Fragments are in lower case, since that is how a server gives back a word that it took for a name.
    for (let at = 0; at + FRAGMENT <= value.length && this.fragments.size < MOST_FRAGMENTS; at++)
      this.fragments.add(value.slice(at, at + FRAGMENT).toLowerCase());
    for (let length = SHORT_SECRET; length < Math.min(FRAGMENT, value.length); length++) {
      this.heads.add(value.slice(0, length));
      this.tails.add(value.slice(-length));
    }
  }

  private partLengthAt(text: string, at: number): number {
    if (this.fragments.size > 0 && this.fragments.has(text.slice(at, at + FRAGMENT).toLowerCase()))
      return FRAGMENT;
    if (this.heads.size === 0) return 0;
    const mayBeTail = CUT_BEFORE.test(text.charAt(at - 1));
    if (!mayBeTail && !this.heads.has(text.slice(at, at + SHORT_SECRET))) return 0;
    for (let length = Math.min(FRAGMENT - 1, text.length - at); length >= SHORT_SECRET; length--) {
      const part = text.slice(at, at + length);
      const after = text.slice(at + length, at + length + 3);
      if (CUT_AFTER.test(after) && (this.heads.has(part) || (mayBeTail && this.tails.has(part))))
        return length;
    }
    return 0;
  }

  private secretLengthAt(text: string, at: number): number {
    const lengths = this.lengths.get(text.charCodeAt(at));
    if (!lengths) return 0;
    let longest = 0;
    for (const length of lengths) {
      if (length <= longest || at + length > text.length) continue;
      if (length < SHORT_SECRET && WORD_CHARACTER.test(text.charAt(at - 1) + text.charAt(at + length)))
        continue;
      if (this.values.has(text.slice(at, at + length))) longest = length;
    }
    return longest;
  }
}
