// The named connections of connections.json, for `@name` and for `"connection": "name"` in a job.

import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { DataxError } from '../errors.js';
import { hashOf } from '../hash.js';
import { serverOfUrl } from '../sdk/sql/jdbc-url.js';
import { didYouMean } from '../spelling.js';
import { withHome } from './config-folder.js';
import { parseAsWritten, parseJob } from './parse.js';
import { parseUrl, type PluginUrl } from './plugin-url.js';
import { readTextFile } from './source.js';
import { isCommentKey } from './stray-keys.js';
import { learnSecrets } from './tree-secrets.js';
import { filterKeys, lookUp, mapScalars, Scalar, toText, type Branch } from './tree.js';
import { variableExpander, type VariableSources } from './variables.js';

export interface Connection {
  /** How messages name it. */
  label: string;
  /** The folder of its file. */
  folder: string;
  url?: PluginUrl;
  /** A variable has a part in its URL, other than in the login. */
  hasVariable: boolean;
  /** Its other keys, which are options of the plugin that uses it. */
  options: Branch;
}

/** The connections that a distributed job uses, as its submitter has them. */
export interface SentConnections {
  path: string;
  /** Their entries as written. */
  text: string;
  /** The `serverDigest` of each whose variables the submitter could read. */
  servers: Record<string, string>;
}

const MISNAMED_URL = /^(jdbc_?)?url$|^connection$/i;
const LOCAL_FILE_KEY = /^(caFile|keyPath|kerberosKeytabFilePath)$/;
const ADDRESS_WORD =
  /(^|[_.-])(urls?|uris?|dsn|hosts?|hostname|port|endpoints?|servers?|address(es)?|brokers?|broker_list|protocol|default_fs|hadoop_config)$/;
const WRITTEN_LOGIN =
  /(?<=\/\/)(?![^/?@;]*;\w+=)(?:\$\{[^{}]*\}|\$(?!\{)|[^/?$])*@|(?<=[?&])(?:user|password)=[^&]*|;(?:user|userName|password)=(?:\{(?:[^}]|\}\})*\}|[^;]*)|(?<=oracle:thin:).+(?=@)/gi;
const PASSWORD_VARIABLE = /(?<=^[^/]*\/\/[^/]*:)\$\{[^{}]+\}(?=@)|(?<=[?&]password=)\$\{[^{}]+\}(?=&|$)/gi;

/** Whether an option's name says that it leads to a server. */
export function isAddressKey(key: string): boolean {
  return ADDRESS_WORD.test(key.replace(/(?<=[a-z])(?=[A-Z])/g, '_').toLowerCase());
}

/** Each connection as it is written, by its name. A URL alone stands for an entry with only that. */
export function writtenConnections(path: string, text?: string): Map<string, Branch> {
  if (text === undefined && !existsSync(path)) return new Map();
  const all = parseAsWritten(text ?? readTextFile(path, 'the connections'), path);
  if (!(all instanceof Map)) throw new DataxError('CONFIG', `${path} must hold one JSON object`);
  return new Map(
    [...all]
      .filter(([name]) => !/^[_/$]/.test(name))
      .map(([name, entry]) => [
        name,
        entry instanceof Map ? filterKeys(entry, (key) => !isCommentKey(key)) : new Map([['url', entry]]),
      ]),
  );
}

/** Only this entry's variables are replaced, so one that is not set harms no other connection. */
export function readConnection(
  name: string,
  path: string,
  variables: VariableSources,
  sent?: SentConnections,
): Connection {
  const all = writtenConnections(path, sent?.text);
  const written = all.get(name) ?? refuseName(name, path, sent ? undefined : [...all.keys()]);
  const label = `the connection "${name}" in ${path}`;
  const folder = dirname(path);
  try {
    const sources = { ...variables, folder };
    if (sent && Object.hasOwn(sent.servers, name) && sent.servers[name] !== serverDigest(written, sources))
      throw new DataxError(
        'CONFIG',
        'its ${env:} or ${file:} names another server here than where the job was submitted',
      );
    return { label, folder, ...expandEntry(written, sources) };
  } catch (error) {
    throw error instanceof DataxError ? new DataxError(error.code, `${label}: ${error.message}`) : error;
  }
}

/** The same on two machines if the entry leads them to one address. The variables of its login are not read. */
export function serverDigest(written: Branch, sources: VariableSources): string {
  const expand = variableExpander({ ...sources, date: undefined });
  const addresses = mapScalars(filterKeys(written, isAddressKey), ({ text }) => {
    return new Scalar(serverOfUrl(expand(text.replace(WRITTEN_LOGIN, '')).text));
  });
  return hashOf(toText(addresses));
}

/** The reverse of using a connection: the keys of the one entry of `connection` come to stand beside its name. */
export function byConnectionName(name: string, parameter: Branch): Branch {
  const [entry] = [lookUp(parameter, 'connection')].flat();
  const others = filterKeys(parameter, (key) => key !== 'connection');
  return new Map([['connection', new Scalar(name)], ...(entry instanceof Map ? entry : []), ...others]);
}

function expandEntry(
  written: Branch,
  sources: VariableSources & { folder: string },
): Omit<Connection, 'label' | 'folder'> {
  const { secrets, folder } = sources;
  const expand = variableExpander(sources);
  const rest = filterKeys(written, (key) => key !== 'url');
  const options = parseJob(toText(rest), { source: 'its keys', expand }) as Branch;
  learnSecrets(options, secrets);
  for (const [key, value] of options) {
    if (MISNAMED_URL.test(key))
      throw new DataxError('CONFIG', `it has the key "${key}". Its URL goes under "url", also one of JDBC`);
    if (LOCAL_FILE_KEY.test(key) && value instanceof Scalar && value.text && value.missing.length === 0)
      options.set(key, new Scalar(resolve(folder, withHome(value.text))));
  }
  const given = written.get('url');
  if (given === undefined) return { options, hasVariable: false };

  // A variable that is the whole password may hold any character.
  const escaped = (given instanceof Scalar ? given.text : '').replace(PASSWORD_VARIABLE, (token) => {
    const password = expand(token);
    return password.missing.every(({ blank }) => blank) ? encodeURIComponent(password.text) : token;
  });
  const { text, missing } = expand(escaped);
  const url = parseUrl(text.trim());
  if (!sources.keepsExternal) {
    secrets.addFromUrl(text);
    secrets.add(url?.password ?? '');
  }
  if (missing.some(({ token }) => token.startsWith('${')))
    throw new DataxError('CONFIG', 'its url has a variable that is blank or not defined');
  if (!url) throw new DataxError('CONFIG', 'it needs a url such as postgres://etl@db/shop');
  return { url, options, hasVariable: escaped.replace(WRITTEN_LOGIN, '').includes('$') };
}

/** `names` are those that the file has, if that is known. */
function refuseName(name: string, path: string, names: string[] | undefined): never {
  if (/:\/\/|^jdbc:/i.test(name))
    throw new DataxError('CONFIG', `it must be the name of a connection in ${path}, and not a URL`);
  const unknown = `there is no connection named "${name}"`;
  if (!names) throw new DataxError('CONFIG', `${unknown} in the submitter's ${path}`);
  if (!existsSync(path)) throw new DataxError('CONFIG', `${unknown}, since ${path} does not exist`);
  const known = `${didYouMean(name, names)} It has: ${names.join(', ') || 'none'}`;
  throw new DataxError('CONFIG', `${unknown} in ${path}.${known}`);
}
