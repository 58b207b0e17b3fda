// What a SOURCE or TARGET of `datax copy` stands for.

import { configPaths } from '../../config/config-folder.js';
import { readConnection } from '../../config/connections.js';
import {
  knownSchemes,
  loginOf,
  optionsForUrl,
  parseUrl,
  pluginForScheme,
  storageOf,
  type PluginUrl,
} from '../../config/plugin-url.js';
import type { Branch } from '../../config/tree.js';
import { findPlugin, type Manifest, type PluginSearch, type Side } from '../../loader/catalog.js';
import type { OptionSchema } from '../../loader/option-schema.js';
import { Secrets } from '../../log/secrets.js';
import { usage } from '../flags.js';

const BROKEN_URL = /^(?![./])(?:[^/]*\/\/)?[^/:@]+:[^/]+@[\w.-]+(?::\d+)?\//;

export interface End {
  side: Side;
  plugin: Manifest;
  /** The options of the plugin and of its storage. */
  schemas: Record<string, OptionSchema>;
  /** The options that lead to it. */
  parameter: Branch;
  /** The name of its connection, if it has one. */
  connection?: string;
  /** Set for files. Each is local, a URL, or below the connection's URL. */
  paths?: string[];
  isLocal?: boolean;
}

interface Surroundings {
  search: PluginSearch;
  config?: string;
}

/** Several words are what a shell makes of a glob. */
export function endOf(side: Side, words: string[], surroundings: Surroundings): End {
  const [first, ...others] = words.map((word) => oneEnd(side, word, surroundings));
  if (others.length === 0) return first;
  if (![first, ...others].every(({ isLocal, paths }) => isLocal && paths?.[0] !== '-'))
    throw usage('give one SOURCE and one TARGET. Only local files can be several sources', 'copy');
  return { ...first, paths: words };
}

function oneEnd(side: Side, word: string, { search, config }: Surroundings): End {
  if (word === '') throw usage(`the ${side === 'reader' ? 'source' : 'target'} is empty`, 'copy');
  const [, name, path] = /^@([^/]+)(?:\/(.*))?$/s.exec(word) ?? [];
  if (name !== undefined) {
    const variables = { defined: new Map(), secrets: new Secrets() };
    const { url } = readConnection(name, configPaths(config).connections, variables);
    if (!url) throw usage(`the connection "${name}" has no url, so only a job file can use it`, 'copy');
    const end = endAt(side, url, search) ?? refuseScheme(side, url, search);
    if (path && !end.paths) throw usage(`@${name} has no files. Name a table with --table`, 'copy');
    return { ...end, connection: name, parameter: new Map(), paths: end.paths && [path ?? ''] };
  }
  const url = parseUrl(word);
  const end = url && endAt(side, url, search);
  if (end) return end;
  // A file's name may have a colon in it.
  if (url && (url.isJdbc || url.rest.startsWith('//'))) refuseScheme(side, url, search);
  // It is not shown, since it may hold a password.
  if (BROKEN_URL.test(word))
    throw usage('a URL must start like postgres://, and a path that looks like one with ./', 'copy');
  return { ...filesEnd(side, search), paths: [word], isLocal: true };
}

function endAt(side: Side, url: PluginUrl, search: PluginSearch): End | undefined {
  const plugin = pluginForScheme(side, url.scheme, search);
  if (plugin)
    return { side, plugin, schemas: plugin.options.properties ?? {}, parameter: optionsForUrl(plugin, url) };
  const storage = storageOf(url, search);
  if (!storage) return undefined;
  const end = filesEnd(side, search);
  return {
    ...end,
    schemas: { ...storage.options.properties, ...end.schemas },
    parameter: loginOf(url),
    paths: [`${url.scheme}:${url.rest}`],
  };
}

function filesEnd(side: Side, search: PluginSearch): End {
  const { manifest: plugin } = findPlugin(side, `txtfile${side}`, search);
  return { side, plugin, schemas: plugin.options.properties ?? {}, parameter: new Map() };
}

function refuseScheme(side: Side, { scheme }: PluginUrl, search: PluginSearch): never {
  const known = knownSchemes(side, search).join(', ');
  throw usage(`no ${side} takes URLs of the scheme ${scheme}. The schemes are: ${known}`, 'copy');
}
