// A plugin's parameter, with the options of a named connection in place of its name.

import { DataxError } from '../errors.js';
import { allPlugins, type Manifest, type PluginSearch, type UsablePlugin } from '../loader/catalog.js';
import { didYouMean } from '../spelling.js';
import { isAddressKey, type Connection } from './connections.js';
import { filledIn, loginOf, optionsForUrl, overlay, storageOf, type PluginUrl } from './plugin-url.js';
import { keyFor, withStorageOptions } from './storage-options.js';
import { isEmpty } from './stray-keys.js';
import { childPath, filterKeys, lookUp, merge, Scalar, type Branch, type Tree } from './tree.js';

// Like an address, these decide who gets the password.
const TRUST_KEY = /^(caFile|hostKey|knownHosts|legacyAlgorithms)$|(proxy|tls|ssl)$|^(ssl|sasl)\./i;
const LOGIN_KEYS = ['username', 'password'];
const AUTHORITY = /^\/\/(\[?(.*?)\]?(?::(\d+))?)(\/.*)?$/s;

/** How one plugin takes a connection's URL. */
interface Route {
  /** The options that lead there. */
  options: Branch;
  /** For files: the option whose paths start at `start`. */
  files?: { key: string; start: string };
  /** The storage that the paths name, whose options the plugin takes too. */
  storage?: Manifest;
}

/** The job's own options win over the connection's, and those over `defaults`. Only the connection names the server. */
export function withConnection(
  connection: Connection,
  { parameter, defaults }: { parameter: Branch; defaults: Tree },
  { manifest, isBuiltIn }: UsablePlugin,
  search: PluginSearch,
): Branch {
  const route = routeOf(connection, manifest, search) ?? refuseUrl(connection, manifest);
  const nested = (options: Branch): Branch => withStorageOptions(options, manifest.options, route.storage);
  const shared = nested(merge(optionsFor(connection, manifest, route, search), route.options) as Branch);
  // Names do not always tell which option of another author's plugin or storage is its address.
  const declared = { ...route.storage?.options.properties, ...(!isBuiltIn && manifest.options.properties) };
  const isFixed = (key: string): boolean => {
    const isShared = shared.has(key) || lookUp(shared, 'storageOptions', key) !== undefined;
    const option = isShared && !LOGIN_KEYS.includes(key) ? declared[key] : undefined;
    return (
      isAddressKey(key) || TRUST_KEY.test(key) || (option !== undefined && !option.tuning && !option.secret)
    );
  };
  const isGiven = (key: string): boolean =>
    key !== 'connection' && !(LOGIN_KEYS.includes(key) && isEmpty(parameter.get(key)));
  const own = without(filterKeys(parameter, isGiven), isFixed, (path) => refuseOwn(connection, path));
  const fallback = defaults instanceof Map ? nested(without(defaults, isFixed)) : null;
  const merged = merge(nested(own), merge(shared, fallback)) as Branch;
  if (route.files) {
    const { key, start } = route.files;
    merged.set(key, below(start, merged.get(key) ?? new Scalar(''), connection, key));
  }
  return intoConnectionList(merged, manifest);
}

function routeOf(connection: Connection, manifest: Manifest, search: PluginSearch): Route | undefined {
  const { url, folder, options } = connection;
  const { schemes, storageUrl, options: schema } = manifest;
  const pathKey = keyFor('storage', schema);
  if (!url) {
    // Without an address of its own, a connection's login would go to whichever server the job names.
    const hasAddress = [...options.keys()].some((key) => isAddressKey(key) && schema.properties?.[key]);
    return hasAddress && pathKey === undefined ? { options: new Map() } : undefined;
  }
  if (schemes ? schemes.includes(url.scheme) : schema.properties?.url)
    return { options: optionsForUrl(manifest, url, folder) };
  const storage = storageOf(url, search);
  const [, authority, host, port = '', path = '/'] = AUTHORITY.exec(url.rest) ?? [];
  if (storage && storageUrl?.schemes.includes(url.scheme)) {
    const address = filledIn(storageUrl.options, { scheme: url.scheme, authority, host, port });
    return { options: overlay(address, storageLogin(url)), files: { key: storageUrl.path, start: path } };
  }
  if (!storage || pathKey === undefined) return undefined;
  const start = `${url.scheme}://${authority}${path}`;
  return { options: storageLogin(url), files: { key: pathKey, start }, storage };
}

function storageLogin(url: PluginUrl): Branch {
  if (!url.rest.includes('?')) return loginOf(url);
  const advice = 'Give options as keys beside "url", and write ? in a password as %3F';
  throw new DataxError('CONFIG', `the ${url.scheme} URL of a connection cannot have a ? in it. ${advice}`);
}

/** The connection's keys that are for this plugin. One that is for no plugin is a mistake. */
function optionsFor(connection: Connection, manifest: Manifest, route: Route, search: PluginSearch): Branch {
  const { options, label } = connection;
  if (!manifest.options.properties) return options;
  const own = keysOf(manifest, route);
  for (const key of options.keys()) {
    if (own.includes(key)) continue;
    const known = [...allPlugins(search)].flatMap(({ manifest: other }) => {
      const isSide = other?.type === 'reader' || other?.type === 'writer';
      const theirs = isSide && routeOf(connection, other, search);
      return theirs ? keysOf(other, theirs) : [];
    });
    // An address that only another plugin reads would lead the two to different servers.
    if (known.includes(key) && !isAddressKey(key)) continue;
    const problem = `${label} has the key "${key}", which ${manifest.name} does not take`;
    throw new DataxError('CONFIG', `${problem}.${adviceOn(key, known)}`);
  }
  return filterKeys(options, (key) => own.includes(key));
}

function keysOf({ options }: Manifest, { storage }: Route): string[] {
  const listed = options.properties?.connection?.items;
  return [options, listed, storage?.options].flatMap((schema) => Object.keys(schema?.properties ?? {}));
}

function adviceOn(key: string, known: string[]): string {
  if (isAddressKey(key) || /^(database|db|dbname|schema|bucket|ssl_?mode)$/i.test(key))
    return ' That belongs into its url';
  const meant = /^(user|login)$/i.test(key) ? 'username' : /^(pass|pwd?)$/i.test(key) ? 'password' : key;
  return didYouMean(meant, known);
}

/** Leaves such keys out, also those of inner objects. `onValue` hears of each that has a value. */
function without(
  branch: Branch,
  isFixed: (key: string) => boolean,
  onValue?: (path: string) => void,
  path = '',
): Branch {
  const kept: Branch = new Map();
  for (const [key, value] of branch) {
    const inner = childPath(path, key);
    if (!isFixed(key) || /^[_/]/.test(key))
      kept.set(key, value instanceof Map ? without(value, isFixed, onValue, inner) : value);
    else if (!isEmpty(value)) onValue?.(inner);
  }
  return kept;
}

/** DataX keeps `table` and `querySql` in a list of connections. */
function intoConnectionList(parameter: Branch, { options }: Manifest): Branch {
  const listed = options.properties?.connection?.items?.properties;
  if (!listed) return parameter;
  const isListed = (key: string): boolean => Object.hasOwn(listed, key);
  const [entry] = [parameter.get('connection')].flat();
  const others = filterKeys(parameter, (key) => !isListed(key));
  return others.set('connection', [merge(entry, filterKeys(parameter, isListed))]);
}

/** Each path, starting at the connection's folder. */
function below(start: string, path: Tree, connection: Connection, key: string): Tree {
  if (Array.isArray(path)) return path.map((item) => below(start, item, connection, key));
  if (!(path instanceof Scalar)) return path;
  if (/^[a-z][\w+.-]*:\/\//i.test(path.text)) refuseOwn(connection, `a URL in ${key}`);
  const inner = path.text.replace(/^\/+/, '');
  const text = inner ? start.replace(/\/?$/, '/') + inner : start;
  const shift = text.length - path.text.length;
  const missing = path.missing.map((variable) => ({ ...variable, at: variable.at + shift }));
  return new Scalar(text, false, missing, path.hasVariable || connection.hasVariable);
}

function refuseOwn({ label }: Connection, what: string): never {
  const problem = `the job has ${what} beside the name, but only ${label} may say where its login goes`;
  throw new DataxError('CONFIG', `${problem}. Remove that from the job, or define another connection`);
}

function refuseUrl({ label, url }: Connection, { name, schemes }: Manifest): never {
  const problem = url
    ? `${label} is a URL of the scheme ${url.scheme}, which ${name} does not take`
    : `${label} needs a "url" for ${name}, such as ${schemes?.[0] ?? 'sftp'}://user@host/name`;
  throw new DataxError('CONFIG', problem);
}
