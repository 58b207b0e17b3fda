import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { DataxError } from '../errors.js';

/** Where a user keeps what should outlive an upgrade. Neither file need exist. */
export interface ConfigPaths {
  connections: string;
  core: string;
}

/** `given` is `--config`. Like DATAX_CONFIG it names the folder, or the file of connections in it. */
export function configPaths(given = process.env.DATAX_CONFIG || undefined): ConfigPaths {
  const path = resolve(given ?? join(process.env.XDG_CONFIG_HOME || defaultHome(), 'datax'));
  if (given !== undefined && !existsSync(path))
    throw new DataxError('CONFIG', `the config folder or file ${path} does not exist`);
  const isFile = given !== undefined && !statSync(path).isDirectory();
  const folder = isFile ? dirname(path) : path;
  return { connections: isFile ? path : join(folder, 'connections.json'), core: join(folder, 'core.json') };
}

function defaultHome(): string {
  try {
    return join(homedir(), '.config');
  } catch {
    // Some containers run a user who has no home.
    return '/nonexistent';
  }
}
