// A URL such as postgres://etl@db/shop, and the options that a plugin's manifest makes of it.

import { DataxError } from '../errors.js';
import { mapTexts, type JsonObject } from '../json.js';
import { allPlugins, lookForPlugin, type Manifest, type PluginSearch, type Side } from '../loader/catalog.js';
import { percentDecode } from '../sdk/sql/url-options.js';
import { withHome } from './config-folder.js';
import { fromJson, type Branch, type Tree } from './tree.js';

// After `//host:port;` come properties, as in SQL Server's URLs, and an @ in one of them ends no login.
const URL_FORM =
  /^(jdbc:)?([a-z][a-z\d+.-]*):(?:\/\/(?!(?:\[[\da-f:.]*\])?[^:/?@;]*(?::\d+)?;[\w\s]*=)([^/?]*)@)?(.*)$/is;
const LOGIN_OPTION = /(?<=[?&])(user|password)=([^&]*)(?:&|$)/gi;
// What is left of a password that has a raw / or ? in it: a port that is no number.
const BROKEN_PORT = /^\/\/[^/?;[]*:(?!\d+(?:[/?,;]|$))/;
// After the host, an @ belongs only into the value of an option. Any other ends a password.
const STRAY_AT = /^\/\/([^=]*|[^?;]*)@/;
const LOGIN_WITHOUT_SLASHES = /^\/?[^/:@]+:[^@]+@/;
const DEFAULT_URL_OPTIONS = { url: '${url}' };

export interface PluginUrl {
  /** In lower case, and without `jdbc:`. */
  scheme: string;
  isJdbc: boolean;
  /** All after the scheme's colon, without the login. */
  rest: string;
  username?: string;
  password?: string;
}

/** Undefined for text that does not start like a URL. */
export function parseUrl(text: string): PluginUrl | undefined {
  const [, jdbc, scheme, login, rest] = URL_FORM.exec(text) ?? [];
  if (!scheme) return undefined;
  const [username, password] = login?.split(/:(.*)/s, 2).map(percentDecode) ?? [];
  return {
    scheme: scheme.toLowerCase(),
    isJdbc: jdbc !== undefined,
    rest: login === undefined ? rest : `//${rest}`,
    username: username || undefined,
    password,
  };
}

/** The reader or writer whose manifest declares the scheme. */
export function pluginForScheme(side: Side, scheme: string, search: PluginSearch): Manifest | undefined {
  for (const { name, manifest } of allPlugins(search))
    if (manifest?.type === side && manifest.schemes?.includes(scheme)) return { ...manifest, name };
  return undefined;
}

/** A storage is named by its scheme. */
export function storageOf({ scheme, isJdbc, rest }: PluginUrl, search: PluginSearch): Manifest | undefined {
  return isJdbc || !rest.startsWith('//') ? undefined : lookForPlugin('storage', scheme, search)?.manifest;
}

export function knownSchemes(side: Side, search: PluginSearch): string[] {
  const schemes = [...allPlugins(search)].flatMap(({ name, manifest }) =>
    manifest?.type === 'storage' ? [name] : manifest?.type === side ? (manifest.schemes ?? []) : [],
  );
  return [...new Set(schemes)].sort();
}

/** The options that lead a reader or writer to the URL, which has one of its `schemes`. A relative `${path}` starts at `folder`. */
export function optionsForUrl({ schemes = [], copy }: Manifest, given: PluginUrl, folder?: string): Branch {
  // The path and the query of a web address are its server's own, with any @ or user in them.
  const isWeb = /^https?$/.test(given.scheme);
  const url = isWeb ? given : withLoginFromQuery(given);
  const isPath = given.password === undefined && url.rest.startsWith('///');
  if (!isWeb && !isPath && STRAY_AT.test(url.rest)) throw unclearLogin();
  if (!url.isJdbc && LOGIN_WITHOUT_SLASHES.test(url.rest))
    throw new DataxError('CONFIG', `a URL with a login must start with ${url.scheme}://`);
  const values = {
    url: `${url.scheme}:${url.rest}`,
    jdbcUrl: `jdbc:${url.isJdbc ? url.scheme : schemes[0]}:${url.rest}`,
    path: fromFolder(withHome(url.rest.replace(/^\/\//, '')), folder),
  };
  return overlay(loginOf(url), filledIn(copy?.url ?? DEFAULT_URL_OPTIONS, values));
}

export function loginOf({ rest, username, password }: PluginUrl): Branch {
  if (BROKEN_PORT.test(rest)) throw unclearLogin();
  const given = Object.entries({ username, password }).filter(([, value]) => value !== undefined);
  return fromJson(Object.fromEntries(given)) as Branch;
}

/** A manifest's options for a flag, with each `${name}` replaced. */
export function filledIn(template: JsonObject, values: Record<string, string>): Branch {
  const fill = (text: string): string =>
    text.replace(/\$\{(\w+)\}/g, (token, name: string) =>
      Object.hasOwn(values, name) ? values[name] : token,
    );
  return fromJson(mapTexts(template, fill)) as Branch;
}

/** Lays `upper` over `lower`. Objects merge key by key, and so do the objects in two lists. */
export function overlay(lower: Branch, upper: Branch): Branch {
  const join = (below: Tree | undefined, above: Tree): Tree => {
    if (below instanceof Map && above instanceof Map) return overlay(below, above);
    if (!Array.isArray(below) || !Array.isArray(above)) return above;
    return above.map((item, index) => join(below.at(index), item));
  };
  return new Map([
    ...lower,
    ...[...upper].map(([key, value]) => [key, join(lower.get(key), value)] as const),
  ]);
}

function fromFolder(path: string, folder: string | undefined): string {
  const [, uri = '', place] = /^(file:)?(.*)$/is.exec(path) ?? [];
  // SQLite's `:memory:` is no file.
  if (folder === undefined || /^([/:?]|$)/.test(place)) return path;
  return `${uri}${uri ? encodeURI(folder) : folder}/${place.replace(/^\.\//, '')}`;
}

function withLoginFromQuery(url: PluginUrl): PluginUrl {
  const login = { username: url.username, password: url.password };
  const rest = url.rest.replace(LOGIN_OPTION, (_, key: string, value: string) => {
    login[/^user$/i.test(key) ? 'username' : 'password'] = percentDecode(value);
    return '';
  });
  return { ...url, ...login, rest: rest.replace(/[?&]$/, '') };
}

/** The URL is not shown, since any part of it may belong to the password. */
function unclearLogin(): DataxError {
  return new DataxError(
    'CONFIG',
    'a URL has no clear host and port. In its password, write / as %2F, ? as %3F and @ as %40',
  );
}
