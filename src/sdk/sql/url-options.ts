import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../errors.js';
import { DataxError, type Logger } from '../plugin/index.js';

const SECURITY_OPTION =
  /ssl|tls|cert|cipher|store|auth|kerberos|gss|fips|socks|proxy|socketFactory|rsa|paranoid|secur|crypt|credential|password|channelBinding/i;

const PROBLEMS = {
  security: 'concerns security and is not supported. Remove it to connect without it',
  server:
    'decides where the job connects, and is not supported. Name the host, the port and the database before the ?',
  values: 'changes values, and is not supported. Remove it to copy them as they are',
};
const OFF = /^(false|no|off|0)$/i;

/** Options of a JDBC driver that would give another result if they were ignored. The job is told what they affect, or the `problem`. */
export type Unsupported = {
  names: string[];
  /** Matches the values that ask for what happens anyway. `off` stands for all ways to say false. */
  harmless?: RegExp | 'off';
} & ({ affects: 'security' | 'server' | 'values' } | { problem: string });

/** The query of a JDBC URL. It remembers what was asked for, so that the rest can be reported. */
export class UrlOptions {
  private readonly values = new Map<string, { name: string; value: string }>();
  private readonly used = new Set<string>();

  /** URLs copied from XML configuration keep their `&amp;`, so the default `separator` takes that too. */
  constructor(query: string, separator: string | RegExp = /&(?:amp;)?/) {
    for (const pair of query.split(separator).filter(Boolean)) {
      const [name, ...value] = pair.split('=');
      this.values.set(name.trim().toLowerCase(), { name, value: percentDecode(value.join('=')) });
    }
  }

  /** The value under the first of these names that is set. */
  text(...names: string[]): string | undefined {
    const keys = names.map((name) => name.toLowerCase());
    for (const key of keys) this.used.add(key);
    return keys.map((key) => this.values.get(key)?.value).find((value) => value !== undefined);
  }

  flag(name: string): boolean | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    return (
      /^(true|yes|on|1|)$/i.test(value) ||
      (OFF.test(value) ? false : refuseOption(name, 'must be true or false'))
    );
  }

  count(name: string): number | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    return /^\d+$/.test(value)
      ? Math.min(Number(value), 2 ** 31 - 1)
      : refuseOption(name, 'must be a whole number');
  }

  /** The contents of the file that the first of these options names. */
  file(...names: string[]): Buffer | undefined {
    const location = this.text(...names);
    if (location === undefined) return undefined;
    try {
      return readFileSync(
        location.startsWith('file:/') ? fileURLToPath(location) : location.replace(/^file:/, ''),
      );
    } catch (error) {
      const name = names.find((candidate) => this.text(candidate) !== undefined) ?? '';
      return refuseOption(name, `names a file that cannot be read: ${messageOf(error)}`);
    }
  }

  /** Refuses, all together, the options that must not be ignored. Warns of any other that was not asked for. */
  reportUnused(log: Logger, unsupported: Unsupported[]): void {
    const problems: string[] = [];
    for (const [key, { name, value }] of this.values) {
      if (this.used.has(key)) continue;
      const known = unsupported.find(({ names }) => names.some((one) => one.toLowerCase() === key));
      if ((known?.harmless === 'off' ? OFF : known?.harmless)?.test(value)) continue;
      if (known) problems.push(`${name} ${'problem' in known ? known.problem : PROBLEMS[known.affects]}`);
      else if (SECURITY_OPTION.test(name)) problems.push(`${name} ${PROBLEMS.security}`);
      else log.warn(`The jdbcUrl option ${name} is not supported and is ignored.`);
    }
    if (problems.length > 0)
      throw new DataxError('CONFIG', `the jdbcUrl option ${problems.join('. The option ')}`);
  }
}

/** Fails the job for an option of its `jdbcUrl`. `problem` follows the option's name. */
export function refuseOption(name: string, problem: string): never {
  throw new DataxError('CONFIG', `the jdbcUrl option ${name} ${problem}`);
}

/** As JDBC drivers do, it keeps text that is not validly encoded. */
export function percentDecode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
