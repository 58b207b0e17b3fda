import { dirname, resolve } from 'node:path';
import { DataxError } from '../errors.js';
import { homePath } from '../home.js';
import type { JobLog } from '../log/job-log.js';
import { isSecretName, type Secrets } from '../log/secrets.js';
import { configPaths } from './config-folder.js';
import type { JobConfig } from './job-config.js';
import { parseJob } from './parse.js';
import type { PluginSource } from './resolve-plugin.js';
import { resolveJob } from './resolve.js';
import { fetchJob, isUrl, jobIdOf, readTextFile } from './source.js';
import { learnSecrets, maskedText } from './tree-secrets.js';
import { lookUp, merge, Scalar, type Tree } from './tree.js';
import { variableExpander } from './variables.js';

const DEFAULT_FETCH_TIMEOUT_MS = 10_000;
const MOST_WARNINGS = 100;

export interface JobRequest {
  /** A path or a URL. */
  location: string;
  /** The job's text, if it is not to be read from `location`. */
  text?: string;
  /** The files as another machine has read them. */
  files?: JobFiles;
  /** The job's id. With -1 it is taken from the URL. */
  jobId: number;
  variables: ReadonlyMap<string, string>;
  /** When the command started, in ms since 1970. `${date:}` goes by it, so jobs that run together share it. */
  now?: number;
  /** `--date`, which takes the place of `now`. */
  date?: string;
  pluginFolders: string[];
  /** `--config`. */
  config?: string;
  /** Lets a job from a URL read `${env:}` and `${file:}`, decrypt values and run code. */
  trustUrl: boolean;
  /** Switches checkpoints on, and says what to do with an unfinished run. */
  unfinished?: 'resume' | 'restart';
  /** Forgets what the reader remembers. */
  resetsMark?: boolean;
  /** Compares source and target, and loads nothing. */
  onlyVerifies?: boolean;
  /** Started by `datax.py`. */
  asDatax?: boolean;
  /** Gets the merged job before it is validated, and before anything about it is logged. */
  onParsed?: (job: Tree) => void;
}

export interface JobFiles {
  core: string;
  job: string;
}

export const CORE_PATH = homePath('conf/core.json');

export function readCore(): string {
  return readTextFile(CORE_PATH, 'the core config');
}

export async function readJob(
  { location, text }: JobRequest,
  core: Tree,
  signal: AbortSignal,
): Promise<string> {
  if (text !== undefined) return text;
  if (!isUrl(location)) return readTextFile(location, 'the job file');
  const timeout = lookUp(core, 'core', 'dataXServer', 'timeout');
  const timeoutMs = (timeout instanceof Scalar && Number(timeout.text)) || DEFAULT_FETCH_TIMEOUT_MS;
  return fetchJob(location, timeoutMs, signal);
}

/** Where the job's plugins may be, and whether it is trusted. */
export function pluginSourceOf({ location, text, trustUrl, pluginFolders }: JobRequest): PluginSource {
  const jobFolder = text !== undefined || isUrl(location) ? undefined : dirname(resolve(location));
  return {
    folders: pluginFolders,
    jobFolder,
    mayRunCode: text !== undefined || !isUrl(location) || trustUrl,
  };
}

/** Reads the job and core.json, replaces variables, decrypts, merges and validates. It logs the job, masked. */
export async function loadJob(request: JobRequest, log: JobLog, signal: AbortSignal): Promise<JobConfig> {
  const { location, variables } = request;
  const { secrets } = log;
  secrets.addFromUrl(location);
  for (const [name, value] of variables) if (isSecretName(name)) secrets.add(value);

  // Warnings wait until every secret is known.
  const warnings: string[] = [];
  const parse = (text: string, source: string, folder: string | undefined): Tree => {
    const expand = variableExpander({ defined: variables, folder, secrets });
    const tree = parseJob(text, { source, expand });
    if (!(tree instanceof Map)) throw new DataxError('CONFIG', `${source} must hold one JSON object`);
    learnSecrets(tree, secrets);
    return tree;
  };
  const source: PluginSource = {
    ...pluginSourceOf(request),
    async connection(name) {
      const { readConnection } = await import('./connections.js');
      return readConnection(name, configPaths(request.config).connections, { defined: variables, secrets });
    },
  };
  const folder = source.mayRunCode ? (source.jobFolder ?? '.') : undefined;
  const core = parse(request.files?.core ?? readCore(), CORE_PATH, dirname(CORE_PATH));
  const job = parse(request.files?.job ?? (await readJob(request, core, signal)), location, folder);

  const logger = log.logger('main', 'Engine');
  try {
    const merged = await mergeDecrypted(job, core, source.mayRunCode, secrets);
    request.onParsed?.(merged);
    const config = await resolveJob(merged, source, { secrets, warnings, errors: [] });
    config.column.asDatax = request.asDatax;
    log.exact('info', 'main', 'Engine', `Job: ${maskedText(job, secrets)}`);
    if (request.unfinished === 'resume') config.setting.resume = true;
    else if (request.unfinished && !config.setting.resume) delete config.setting.resume;
    const id = jobIdOf(request);
    const { resetsMark = false, onlyVerifies = false } = request;
    return { ...config, id, restart: request.unfinished === 'restart', resetsMark, onlyVerifies };
  } finally {
    for (const warning of warnings.slice(0, MOST_WARNINGS)) logger.warn(warning);
    if (warnings.length > MOST_WARNINGS)
      logger.warn(`${warnings.length - MOST_WARNINGS} more warnings about the job are not shown.`);
  }
}

async function mergeDecrypted(job: Tree, core: Tree, isTrusted: boolean, secrets: Secrets): Promise<Tree> {
  // A `record` limit in core.json would switch off the `percentage` that a job asks for.
  const [own, shared] = [job, core].map((tree) => lookUp(tree, 'job', 'setting', 'errorLimit'));
  if (own instanceof Map && shared instanceof Map && lookUp(own, 'percentage')) shared.delete('record');
  const merged = merge(job, core);
  const keyVersion = lookUp(merged, 'job', 'setting', 'keyVersion');
  const version = keyVersion instanceof Scalar && keyVersion.text.trim();
  if (!version) return merged;
  if (!isTrusted)
    throw new DataxError(
      'CONFIG',
      'a job from a URL may not use the keys of job.setting.keyVersion. If you trust it, add --trust-url',
    );
  const decrypt = (await import('./decrypt.js')).treeDecrypter(version, secrets);
  // Each file is decrypted by itself, so that the job's "password" still wins over a "*password" in core.json.
  return merge(decrypt(job), decrypt(core));
}
