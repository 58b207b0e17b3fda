import { DataxError } from '../plugin/index.js';

/** The account in the job's options. It wins over one in the URL. */
export interface Login {
  username?: string;
  password?: string;
}

/** A JDBC URL without its login and options, apart from the one that chooses a schema. */
export function serverOfUrl(url: string): string {
  const [base, query = ''] = url.trim().split(/\?(.*)/s);
  const schema = /(?:^|&)(currentSchema=[^&]*)/i.exec(query)?.[1];
  return base.replace(/\/\/[^/]*@/, '//') + (schema ? `?${schema}` : '');
}

/** Throws for a URL that cannot be parsed, without showing its secrets. A reader goes on to the next of its URLs. */
export function refuseUrl(url: string, problem: string): never {
  // A URL that cannot be parsed may hold a password anywhere, so only its harmless start is shown.
  const shown = url.includes('@') ? '' : ` ${url.split(/[?;&]/)[0]}`;
  throw new DataxError('CONNECT', `cannot use the jdbcUrl${shown}: ${problem}`);
}
