import { resolve } from 'node:path';
import { DataxError } from '../errors.js';
import { readTextFile } from './source.js';
import { Scalar, type MissingVariable } from './tree.js';

export interface VariableSources {
  defined: ReadonlyMap<string, string>;
  /** The folder that `${file:}` paths start from. Absent when the job may read neither files nor the environment. */
  folder?: string;
}

const VARIABLE = /\$\{(env|file):([^{}\n]+)\}|\$\{([\w.-]+)\}|\$(\w+)/g;

/** Replaces variables in one pass, so that a value is never read as JSON or expanded again. */
export function expandVariables(text: string, { defined, folder }: VariableSources): Scalar {
  const missing: MissingVariable[] = [];
  const replace = (token: string, scheme?: string, location = '', braced?: string, bare = ''): string => {
    const value = scheme ? readExternal(token, scheme, location, folder) : defined.get(braced ?? bare);
    if (value?.trim()) return value;
    missing.push({ token, blank: value !== undefined });
    return scheme ? (value ?? '') : token;
  };
  return new Scalar(text.replace(VARIABLE, replace), false, missing);
}

function readExternal(token: string, scheme: string, location: string, folder: string | undefined): string {
  if (folder === undefined) {
    throw new DataxError(
      'CONFIG',
      `a job from a URL may not read ${token}. If you trust it, add --trust-url`,
    );
  }
  if (scheme === 'file')
    return readTextFile(resolve(folder, location), `the file of ${token}`).replace(/\r?\n$/, '');
  const value = process.env[location];
  if (typeof value === 'string') return value;
  throw new DataxError(
    'CONFIG',
    `the job uses ${token}, but the environment variable ${location} is not set`,
  );
}
