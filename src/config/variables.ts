import { basename, resolve } from 'node:path';
import { DataxError } from '../errors.js';
import { MAX_JOB_BYTES, MAX_JOB_VALUES } from '../limits.js';
import { isSecretName, type Secrets } from '../log/secrets.js';
import { readTextFile } from './source.js';
import { Scalar, type MissingVariable } from './tree.js';

export interface VariableSources {
  defined: ReadonlyMap<string, string>;
  /** The folder that `${file:}` paths start from. Absent when the job may read neither files nor the environment. */
  folder?: string;
  /** Puts a stand-in for each `${env:}` and `${file:}`, which another machine will read. */
  keepsExternal?: boolean;
  /** Learns the value of `${env:DB_PASSWORD}` and the like, wherever the job uses it. */
  secrets: Secrets;
}

const LONGEST_OPTION = 64;
const ESCAPE = '${$}';
const VARIABLE = /\$\{(env|file):([^{}\n]+)\}|\$\{([\w.-]+)\}|\$(\w+)/;
// What a shell or a scheduler should have filled in: `${day:-x}`, `$(date)`, `$[yyyy-MM-dd-1]`. JSON paths have `$[0]`.
const FOREIGN =
  /\$(?=(\{[^{}\n]{1,200}\}|\([a-zA-Z][^\n)]{0,200}\)|\[[^\]\n"']{0,100}(?:yy|YY|MM|dd|HH)[^\]\n]{0,100}\]))/;
const DOLLAR = new RegExp(`\\$\\{\\$\\}|${VARIABLE.source}|${FOREIGN.source}`, 'g');

/**
 * Makes the function that replaces the variables in each string of one file. It takes one pass, so that a
 * value is never read as JSON or expanded again.
 */
export function variableExpander(sources: VariableSources): (text: string) => Scalar {
  const { defined, folder, keepsExternal, secrets } = sources;
  const external = new Map<string, string>();
  let uses = 0;
  let size = 0;

  const readOnce = (token: string, scheme: string, location: string): string => {
    const known = keepsExternal ? `\${${Buffer.from(token).toString('hex')}}` : external.get(token);
    if (known !== undefined) return known;
    const value = readExternal(token, scheme, location, folder);
    external.set(token, value);
    if (isSecretName(basename(location))) secrets.add(value);
    return value;
  };

  return (text) => {
    const missing: MissingVariable[] = [];
    let hasVariable = false;
    let expanded = '';
    let end = 0;
    for (const match of text.matchAll(DOLLAR)) {
      const { 0: token, 1: scheme, 2: location, 3: braced, 4: bare, 5: foreign, index } = match;
      const value = scheme ? readOnce(token, scheme, location) : defined.get(braced ?? bare);
      size += value?.length ?? 0;
      if (++uses > MAX_JOB_VALUES || size > MAX_JOB_BYTES) throw tooMany();
      expanded += text.slice(end, index);
      end = index + token.length;
      if (token === ESCAPE || foreign) {
        if (foreign) missing.push({ token: token + foreign, blank: false, at: expanded.length });
        expanded += '$';
        continue;
      }
      hasVariable = true;
      const urlOption = /[?&;](\w+)=$/.exec(text.slice(Math.max(0, index - LONGEST_OPTION), index))?.[1];
      if (value && urlOption && isSecretName(urlOption)) secrets.add(value);
      const filled = Boolean(value?.trim());
      if (!filled) missing.push({ token, blank: value !== undefined, at: expanded.length });
      expanded += filled || scheme ? value : token;
    }
    return new Scalar(expanded + text.slice(end), false, missing, hasVariable);
  };
}

function tooMany(): DataxError {
  const limits = `${MAX_JOB_VALUES} uses and ${MAX_JOB_BYTES >> 20} MiB of values`;
  return new DataxError('CONFIG', `the job's variables exceed the limits of ${limits}`);
}

function readExternal(token: string, scheme: string, location: string, folder: string | undefined): string {
  const refusal = (problem: string): DataxError => new DataxError('CONFIG', problem);
  if (folder === undefined)
    throw refusal(`a job from a URL may not read ${token}. If you trust it, add --trust-url`);
  if (scheme === 'file')
    return readTextFile(resolve(folder, location), `the file of ${token}`).replace(/\r?\n$/, '');
  const value = process.env[location];
  if (typeof value === 'string') return value;
  throw refusal(`the job uses ${token}, but the environment variable ${location} is not set`);
}
