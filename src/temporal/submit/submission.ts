import { hostname } from 'node:os';
import { resolve } from 'node:path';
import {
  CORE_PATH,
  pluginSourceOf,
  readCore,
  readJob,
  type JobFiles,
  type JobRequest,
} from '../../config/load.js';
import { parseJob } from '../../config/parse.js';
import { resolveJob } from '../../config/resolve.js';
import { isUrl, jobIdOf } from '../../config/source.js';
import { learnSecrets, maskedText } from '../../config/tree-secrets.js';
import { filterKeys, lookUp, merge, Scalar, toText, type Tree } from '../../config/tree.js';
import { variableExpander } from '../../config/variables.js';
import { DataxError } from '../../errors.js';
import { hashOf } from '../../hash.js';
import type { JsonObject } from '../../json.js';
import type { JobLog } from '../../log/job-log.js';
import { isSecretName, Secrets } from '../../log/secrets.js';
import { stateFolder } from '../../storage/state-folder.js';
import { machineId } from '../machine.js';
import { clusterKey, pack } from '../packing.js';
import type { Packed, Submission } from '../protocol.js';
import { parseAsWritten, temporalSettings, type TemporalSettings } from '../settings.js';

// Every task group gets a copy of the job.
const MOST_JOB_BYTES = 256 << 10;
// These digits of a hash are enough to tell two jobs apart, and too few to confirm a guess at a secret.
const UNMASKED_DIGITS = 4;

/** A job that is read but not resolved, since the submitter may have neither its secrets nor its plugins. */
interface ReadJob {
  settings?: TemporalSettings;
  request: JobRequest & { files: JobFiles };
}

export interface JobToSubmit extends Pick<ReadJob, 'request'> {
  /** The run's name. It is the same for the same job, variables and task queue, whatever its limits and passwords. */
  workflowId: string;
  hasLiteralSecret: boolean;
}

export async function readForSubmission(
  request: JobRequest,
  flags: JsonObject,
  log: JobLog,
  signal: AbortSignal,
): Promise<ReadJob> {
  const { location, variables } = request;
  log.secrets.addFromUrl(location);
  const core = parseAsWritten(readCore(), CORE_PATH);
  const job = parseAsWritten(await readJob(request, core, signal), location);
  const source = pluginSourceOf(request);
  const settings = await temporalSettings(flags, source.mayRunCode ? merge(job, core) : core, log, variables);
  // Comments are left behind too, since one may hold an old password.
  const files = { core: toText(withoutTemporal(core)), job: toText(withoutTemporal(job)) };

  return { settings, request: { ...request, files } };
}

export async function identifyJob(request: ReadJob['request'], taskQueue: string): Promise<JobToSubmit> {
  const { location, variables, files } = request;
  const source = pluginSourceOf(request);
  const secrets = new Secrets();
  for (const [name, value] of variables) if (isSecretName(name)) secrets.add(value);
  const expand = variableExpander({ defined: variables, keepsExternal: true, secrets });
  const [jobTree, coreTree] = [files.job, files.core].map((text) =>
    parseJob(text, { source: location, expand }),
  );
  for (const tree of [jobTree, coreTree]) learnSecrets(tree, secrets);
  const whole = merge(jobTree, coreTree);
  // This finds the options that only a plugin's schema calls secret. What is wrong with the job is for a worker to say.
  await resolveJob(whole, source, { secrets, warnings: [], errors: [] }).catch(() => {});

  const name = lookUp(jobTree, 'job', 'name');
  const masked = name instanceof Scalar ? secrets.mask(name.text) : undefined;
  const label = masked === undefined ? '' : `${masked.replace(/[^\w.-]+/g, '_').slice(0, 60)}-`;
  const identity = [taskQueue, request.onlyVerifies ?? false, workOf(whole, secrets)];
  const workflowId = `datax-${label}${hashOf(identity)}`;
  return { workflowId, hasLiteralSecret: secrets.all.length > 0, request };
}

/** What a command must share with a run to take that run's outcome for its own. */
function workOf(job: Tree, secrets: Secrets): unknown {
  const parts = [['job', 'name'], ['job', 'content'], ['plugin']].map((path) => lookUp(job, ...path) ?? null);
  const isDry = toText(lookUp(job, 'job', 'setting', 'dryRun') ?? false).replaceAll('"', '');
  // A database may be named like its password, and then the mask hides it too.
  return [maskedText(parts, secrets), hashOf(maskedText(parts, new Secrets()), UNMASKED_DIGITS), isDry];
}

export function homeOf(): Submission['home'] {
  return { machine: machineId(), host: hostname(), folder: process.cwd(), stateFolder: stateFolder() };
}

export function packSubmission(
  { request, hasLiteralSecret }: JobToSubmit,
  startedAt: Date,
  isVerbose: boolean,
): Packed<Submission> {
  const key = clusterKey();
  if (hasLiteralSecret && !key)
    throw new DataxError(
      'CONFIG',
      "the job has a password or another secret, which would be stored in Temporal's history. Use ${env:NAME} or ${file:PATH}, which the workers read, or set DATAX_CLUSTER_KEY to the same 64 hex digits here and on the workers",
    );
  const { location, variables, files, trustUrl, unfinished, resetsMark, onlyVerifies, asDatax } = request;
  const submission = {
    request: {
      files,
      trustUrl,
      unfinished,
      resetsMark,
      onlyVerifies,
      asDatax,
      // The rest of a URL may hold a login.
      location: isUrl(location) ? new URL(location).origin : resolve(location),
      jobId: jobIdOf(request),
    },
    variables: [...variables].filter(([name]) =>
      ['$', '${'].some((sign) => (files.job + files.core).includes(sign + name)),
    ),
    home: homeOf(),
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    startedAt: startedAt.toISOString(),
    isVerbose,
  };
  const packed = pack<Submission>(submission, key);
  if (packed.length <= MOST_JOB_BYTES) return packed;
  throw new DataxError(
    'CONFIG',
    `a distributed job may have ${MOST_JOB_BYTES >> 10} KiB when compressed, and this one has more`,
  );
}

function withoutTemporal(tree: Tree): Tree {
  const core = lookUp(tree, 'core');
  if (!(tree instanceof Map && core instanceof Map)) return tree;
  return new Map(tree).set(
    'core',
    filterKeys(core, (key) => key !== 'temporal'),
  );
}
