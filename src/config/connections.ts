// The named connections of connections.json, for `@name` and for `"connection": "name"` in a job.

import { existsSync } from 'node:fs';
import { dirname, posix } from 'node:path';
import { DataxError } from '../errors.js';
import type { Manifest, PluginSearch } from '../loader/catalog.js';
import { didYouMean } from '../spelling.js';
import { parseJob } from './parse.js';
import { loginOf, optionsForUrl, overlay, parseUrl, storageOf, type PluginUrl } from './plugin-url.js';
import { readTextFile } from './source.js';
import { isCommentKey } from './stray-keys.js';
import { learnSecrets } from './tree-secrets.js';
import { filterKeys, lookUp, Scalar, toText, type Branch, type Tree } from './tree.js';
import { variableExpander, type VariableSources } from './variables.js';

export interface Connection {
  name: string;
  url?: PluginUrl;
  /** Its other keys, which are options of the plugin that uses it. */
  options: Branch;
}

/** Only this entry's variables are replaced, so one that is not set harms no other connection. */
export function readConnection(name: string, path: string, variables: VariableSources): Connection {
  if (!existsSync(path))
    throw new DataxError('CONFIG', `there is no connection named "${name}", since ${path} does not exist`);
  const all = parseJob(readTextFile(path, 'the connections'), { source: path, keepsVariables: true });
  if (!(all instanceof Map)) throw new DataxError('CONFIG', `${path} must hold one JSON object`);
  const written = all.get(name);
  if (written === undefined) {
    const names = [...all.keys()].filter((key) => !isCommentKey(key));
    const known = `${didYouMean(name, names)} It has: ${names.join(', ') || 'none'}`;
    throw new DataxError('CONFIG', `there is no connection named "${name}" in ${path}.${known}`);
  }
  const expand = variableExpander({ ...variables, folder: dirname(path) });
  const parsed = parseJob(toText(written), { source: path, expand });
  learnSecrets(parsed, variables.secrets);
  const entry = parsed instanceof Map ? parsed : new Map([['url', parsed]]);
  const given = entry.get('url');
  const url = given instanceof Scalar ? parseUrl(given.text) : undefined;
  const where = `the connection "${name}" in ${path}`;
  if (given !== undefined && !url)
    throw new DataxError('CONFIG', `${where} needs a url such as postgres://etl@db/shop`);
  if (given instanceof Scalar && given.missing.length > 0)
    throw new DataxError('CONFIG', `the url of ${where} has a variable that is not defined`);
  return { name, url, options: filterKeys(entry, (key) => key !== 'url') };
}

/** A plugin's parameter, with the connection's options in place of its name. The job's own options win. */
export function withConnection(
  parameter: Branch,
  { name, url, options }: Connection,
  manifest: Manifest,
  search: PluginSearch,
): Branch {
  const own = filterKeys(parameter, (key) => key !== 'connection');
  if (!url) return overlay(options, own);
  if (manifest.schemes?.includes(url.scheme))
    return overlay(overlay(optionsForUrl(manifest, url), options), intoConnectionList(own, manifest));
  const { properties = {} } = manifest.options;
  const pathKey = Object.keys(properties).find((key) => properties[key].plugin === 'storage');
  if (pathKey === undefined || !storageOf(url, search))
    throw new DataxError(
      'CONFIG',
      `the connection "${name}" is a ${url.scheme} URL, which ${manifest.name} does not take`,
    );
  const paths = below(url, own.get(pathKey) ?? new Scalar(''));
  return overlay(overlay(loginOf(url), options), own).set(pathKey, paths);
}

/** The reverse, for a job that names its connection: the keys of the one entry of `connection` stand beside the name. */
export function byConnectionName(name: string, parameter: Branch): Branch {
  const [entry] = [lookUp(parameter, 'connection')].flat();
  const others = filterKeys(parameter, (key) => key !== 'connection');
  return new Map([['connection', new Scalar(name)], ...(entry instanceof Map ? entry : []), ...others]);
}

/** DataX keeps `table` and `querySql` in a list of connections. */
function intoConnectionList(parameter: Branch, { options }: Manifest): Branch {
  const listed = options.properties?.connection?.items?.properties;
  if (!listed) return parameter;
  const isListed = (key: string): boolean => Object.hasOwn(listed, key);
  return filterKeys(parameter, (key) => !isListed(key)).set('connection', [filterKeys(parameter, isListed)]);
}

/** Each path, starting at the connection's folder. */
function below(url: PluginUrl, path: Tree): Tree {
  if (Array.isArray(path)) return path.map((item) => below(url, item));
  if (!(path instanceof Scalar)) return path;
  const start = `${url.scheme}://${posix.join(url.rest.slice(2), '/')}`;
  const text = start + path.text.replace(/^\/+/, '');
  const shift = text.length - path.text.length;
  const missing = path.missing.map((variable) => ({ ...variable, at: variable.at + shift }));
  return new Scalar(text, false, missing, path.hasVariable);
}
