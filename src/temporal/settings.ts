import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { TLSConfig } from '@temporalio/client';
import jobSchema from '../config/job.schema.json' with { type: 'json' };
import { CORE_PATH, type ConfigFile } from '../config/config-folder.js';
import { parseAsWritten, parseJob } from '../config/parse.js';
import { filterKeys, fromJson, lookUp, mergeAll, toText } from '../config/tree.js';
import { applySchema, loadValidator } from '../config/validate.js';
import { variableExpander } from '../config/variables.js';
import { DataxError, messageOf } from '../errors.js';
import { homePath } from '../home.js';
import type { JsonObject } from '../json.js';
import type { JobLog } from '../log/job-log.js';
import { checkNeeds } from '../sdk/plugin/needs.js';

const TEMPORAL_VERSION = '1.28';

/** `core.temporal`. */
export interface TemporalSettings {
  address: string;
  namespace: string;
  taskQueue: string;
  apiKey?: string;
  tls?: boolean;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsServerName?: string;
  workerTimeoutSec: number;
}

/** The settings, or undefined without an address. `files` are each core.json, perhaps after a job, and the first wins. */
export async function temporalSettings(
  flags: JsonObject,
  files: ConfigFile[],
  log: JobLog,
  defined: ReadonlyMap<string, string> = new Map(),
): Promise<TemporalSettings | undefined> {
  const { secrets } = log;
  const written = files.map(({ text, path = CORE_PATH }) => {
    const keys = lookUp(parseAsWritten(text, path), 'core', 'temporal') ?? null;
    return { keys, folder: dirname(path) };
  });
  const trees = written.map(({ keys, folder }, index) => {
    // A value that another file overrides may use a variable that is not set.
    const counts = (key: string): boolean =>
      !written.slice(0, index).some((above) => lookUp(above.keys, key));
    const text = toText(keys instanceof Map ? filterKeys(keys, counts) : keys);
    return parseJob(text, {
      source: 'core.temporal',
      expand: variableExpander({ defined, folder, secrets }),
    });
  });
  const apiKey = process.env.DATAX_TEMPORAL_API_KEY || undefined;
  const given = mergeAll([fromJson({ ...flags, apiKey }), ...trees]);
  const schema = jobSchema.properties.core.properties.temporal;
  const findings = { secrets, warnings: [], errors: [] };
  const validator = await loadValidator(schema, homePath('dist/temporal.validate.cjs'));
  const settings = applySchema(given, validator, 'core.temporal', findings) as TemporalSettings;
  for (const warning of findings.warnings) log.logger('main', 'Engine').warn(warning);
  if (findings.errors.length > 0) throw new DataxError('CONFIG', findings.errors.join('. '));
  return settings.address ? settings : undefined;
}

export function noAddress(): never {
  throw new DataxError(
    'USAGE',
    "Temporal's address is missing. Give --temporal HOST:PORT, or set core.temporal.address in core.json",
  );
}

export function cannotUse({ address }: TemporalSettings, error: unknown): DataxError {
  return new DataxError('CONNECT', `Temporal at ${address} cannot be used: ${messageOf(error)}`);
}

export function checkInstalled(name: string, packages: string[]): void {
  const needs = Object.fromEntries(packages.map((each) => [`@temporalio/${each}`, TEMPORAL_VERSION]));
  checkNeeds({ name, needs }, homePath('dist'), true);
}

export function connectionOptions(settings: TemporalSettings): {
  address: string;
  apiKey?: string;
  tls: TLSConfig | false;
} {
  const { address, apiKey, tlsCa, tlsCert, tlsKey, tlsServerName } = settings;
  if (!tlsCert !== !tlsKey)
    throw new DataxError('CONFIG', 'a client certificate needs both --tls-cert and --tls-key');
  if (!(settings.tls ?? (apiKey || tlsCa || tlsCert || tlsServerName)))
    return { address, apiKey, tls: false };
  const tls = {
    serverNameOverride: tlsServerName,
    serverRootCACertificate: tlsCa ? readPem(tlsCa) : undefined,
    clientCertPair: tlsCert && tlsKey ? { crt: readPem(tlsCert), key: readPem(tlsKey) } : undefined,
  };
  return { address, apiKey, tls };
}

function readPem(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new DataxError('CONFIG', `a file for Temporal's TLS cannot be read: ${messageOf(error)}`);
  }
}
