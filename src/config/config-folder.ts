import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { DataxError } from '../errors.js';
import { homePath } from '../home.js';
import { readTextFile } from './source.js';

/** Where a user keeps what should outlive an upgrade. None of the files need exist. */
export interface ConfigPaths {
  connections: string;
  core: string;
  /** The keys for encrypted values. */
  keys: string;
}

/** A file as it was read, perhaps on another machine. */
export interface ConfigFile {
  /** Without one, it is the installation's core.json. */
  path?: string;
  text: string;
}

export const CORE_PATH = homePath('conf/core.json');

/** `given` is `--config`. Like DATAX_CONFIG it names the folder, or a file in it. */
export function configPaths(given = process.env.DATAX_CONFIG || undefined): ConfigPaths {
  const path = resolve(given ?? join(process.env.XDG_CONFIG_HOME || withHome('~/.config'), 'datax'));
  if (given !== undefined && !existsSync(path))
    throw new DataxError('CONFIG', `the config folder or file ${path} does not exist`);
  const isFile = given !== undefined && !statSync(path).isDirectory();
  const folder = isFile ? dirname(path) : path;
  return {
    connections: isFile && basename(path) !== 'core.json' ? path : join(folder, 'connections.json'),
    core: join(folder, 'core.json'),
    keys: join(folder, '.secret.properties'),
  };
}

/** The user's core.json if there is one, and then the installation's, over which it wins. */
export function readCores(config: string | undefined): ConfigFile[] {
  const path = configPaths(config).core;
  const installed = { text: readTextFile(CORE_PATH, 'the core config') };
  const isOwn = path !== CORE_PATH && existsSync(path);
  return isOwn ? [{ path, text: readTextFile(path, 'the core config') }, installed] : [installed];
}

/** No shell replaces the `~/` at the start of a path that stands in a URL or a file. */
export function withHome(path: string): string {
  return path.startsWith('~/') ? userHome() + path.slice(1) : path;
}

function userHome(): string {
  try {
    return homedir();
  } catch {
    // Some containers run a user who has no home.
    return '/nonexistent';
  }
}
