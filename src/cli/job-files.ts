// Which jobs the words of a command stand for.

import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { configPaths } from '../config/config-folder.js';
import { isUrl, readFailureOf, readTextFile } from '../config/source.js';
import { DataxError } from '../errors.js';
import { hasStateFolder, stateFolder } from '../storage/state-folder.js';

const OTHER_FILES = /^(connections|core|plugin|package|package-lock|tsconfig)\.json$/;
const OTHER_FOLDERS = ['plugins', 'node_modules'];
const REPORT_START = /^\{\s*"version": ?1,\s*"status":/;
const REPORT_START_BYTES = 64;
const CONTENT = /\bcontent["']?\s*:\s*[[{]/;
const READER = /\breader["']?\s*:/;

/** The flags that name files which may lie among the jobs. */
interface OwnFiles {
  config?: string;
  report?: string;
  logFile?: string;
  metricsFile?: string;
}

export function isFolder(location: string): boolean {
  return !isUrl(location) && (statOf(location)?.isDirectory() ?? false);
}

/** A job's location as it may be shown. A URL may hold a login or a token. */
export function nameOf(location: string): string {
  return location.replace(/^(https?:\/\/)(?:[^/]*@)?([^?]*).*/is, '$1$2');
}

/** The same for a path however it is spelt. A link to a job stays apart, since its own folder has the job's files. */
export function canonical(location: string): string {
  if (isUrl(location)) return location;
  const folder = dirname(resolve(location));
  return join(statOf(folder) ? fs.realpathSync(folder) : folder, basename(location));
}

/**
 * The jobs in the order of the words, each once. A folder stands for the `.json` files in it and below it, by their
 * paths. Files that are known to be something else are left out, also from several words, which a shell's glob gives.
 */
export function findJobs(words: string[], flags: OwnFiles): string[] {
  const { config, report, logFile, metricsFile } = flags;
  const ownPaths = [report, logFile, metricsFile, configPaths(config).connections];
  const own = new Set(ownPaths.filter((path) => path !== undefined).map(canonical));
  const isJob = (path: string): boolean => {
    if (isUrl(path) || !statOf(path)?.isFile()) return true;
    // A job for a table named "core" or "connections" must not be passed over.
    return own.has(canonical(path)) || OTHER_FILES.test(basename(path)) ? hasContent(path) : !isReport(path);
  };
  const jobs = new Map<string, string>();
  for (const word of words) {
    if (words.length > 1 && isFolder(word) && OTHER_FOLDERS.includes(basename(word))) continue;
    const found = isFolder(word) ? filesBelow(word).sort() : [word];
    const kept = found.filter((path) => (words.length === 1 && path === word) || isJob(path));
    if (kept.length === 0 && isFolder(word))
      throw new DataxError('JOB_SOURCE', `${word} holds no .json file that is a job`);
    for (const path of kept) if (!jobs.has(canonical(path))) jobs.set(canonical(path), path);
  }
  if (jobs.size === 0) throw new DataxError('JOB_SOURCE', `none of ${words.join(', ')} is a job`);
  return [...jobs.values()];
}

/** Follows links, but enters each folder once, and the state folder never. */
function filesBelow(root: string): string[] {
  const seen = new Set(hasStateFolder() && statOf(stateFolder()) ? [fs.realpathSync(stateFolder())] : []);
  const walk = (folder: string): string[] => {
    seen.add(fs.realpathSync(folder));
    return namesIn(folder).flatMap((name) => {
      const path = join(folder, name);
      if (name.startsWith('.')) return [];
      if (!isFolder(path)) return /\.json$/i.test(name) ? [path] : [];
      const isOther = OTHER_FOLDERS.includes(name) || statOf(join(path, 'plugin.json'));
      return isOther || seen.has(fs.realpathSync(path)) ? [] : walk(path);
    });
  };
  return walk(root);
}

function namesIn(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch (error) {
    throw new DataxError('JOB_SOURCE', `cannot read the folder ${folder}: ${readFailureOf(error)}`);
  }
}

function hasContent(path: string): boolean {
  try {
    const text = readTextFile(path, 'the file');
    return CONTENT.test(text) && READER.test(text);
  } catch {
    return false;
  }
}

function isReport(path: string): boolean {
  let file: number | undefined;
  try {
    file = fs.openSync(path, 'r');
    const start = Buffer.alloc(REPORT_START_BYTES);
    return REPORT_START.test(start.toString('latin1', 0, fs.readSync(file, start)));
  } catch {
    // It counts as a job, whose failure then says why it cannot be read.
    return false;
  } finally {
    if (file !== undefined) fs.closeSync(file);
  }
}

function statOf(path: string): fs.Stats | undefined {
  try {
    return fs.statSync(path);
  } catch {
    return undefined;
  }
}
