// Where a run keeps its progress: in its target, in the state folder, or in memory.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { DataxError, during, messageOf } from '../../errors.js';
import { channelPlanOf, hasFileChannel, writerPatienceOf } from '../../file-channel/channel-plan.js';
import { RunNote } from '../../progress/run-note.js';
import { isRetryable, localLedgerFolder, type ProgressStore } from '../../progress/store.js';
import { hasProgress, readRun, removalOf } from '../../progress/stored-run.js';
import type { CheckpointSettings } from '../../sdk/plugin/checkpoints.js';
import type { Delivery, Writer } from '../../sdk/plugin/contract.js';
import { hasStateFolder, makeStateFolder } from '../../storage/state-folder.js';
import type { Steps } from '../steps/steps.js';

const IDLE_SEC = 300;

/** Whether the job has checkpoints whatever its writer is, and so resumes by itself. */
export function asksForCheckpoints({ environment: { config }, plugins: { reader } }: Steps): boolean {
  return (
    config.setting.resume === true ||
    hasFileChannel(config) ||
    (reader.source ?? reader.remember) !== undefined
  );
}

/** The checkpoints of a job that asks for them. It refuses a writer that cannot give what the job asks. */
export async function requiredProgress(steps: Steps): Promise<ProgressStore> {
  const { config } = steps.environment;
  const { source } = steps.plugins.reader;
  const watches = source?.policy.pollMs !== undefined;
  if (watches && config.contents.length > 1)
    throw new DataxError(
      'CONFIG',
      'a reader that watches never ends, so it must be the only entry of job.content',
    );
  if (source?.admit) {
    const channel = hasFileChannel(config) ? channelPlanOf(steps) : undefined;
    const { dirtyFile } = config.setting;
    await source.admit({
      id: steps.identity.job,
      target: steps.plugins.writer.place?.() ?? { servers: [], names: [] },
      folders: channel ? [...channel.dataDirs, channel.checkpointDir] : [],
      files: dirtyFile ? [resolve(dirtyFile)] : [],
      hasFileChannel: channel !== undefined,
    });
  }
  const noted = source || config.restart ? undefined : await localNoteOf(steps, true);
  if (noted) return noted;
  const patience = writerPatienceOf(steps) ?? (watches ? { setting: '' } : steps.progress.plan.patience);
  return underCheckpoints(steps, { isAsked: true, patience });
}

/**
 * The checkpoints of a job that asks for none, once it is checked. One that only appends keeps the best that its
 * target allows. `renewWriter` replaces a writer that was put under checkpoints in vain. A dry run creates nothing.
 */
export async function bestProgress(
  steps: Steps,
  renewWriter: () => Promise<void>,
  isDry: boolean,
): Promise<ProgressStore> {
  const { config, run } = steps.environment;
  const { writer } = steps.plugins;
  const inMemory = steps.progress;
  const optsOut = config.setting.resume === false;
  const noted = optsOut || config.restart ? undefined : await localNoteOf(steps, false);
  if (noted) return noted;

  const isUnfinished = new RunNote(steps.identity).isUnfinished;
  const delivery = run.cleared?.includes(steps.targetId) ? 'idempotent' : deliveryOf(writer, isUnfinished);
  const startsOver = optsOut || delivery === 'idempotent';
  let reason = `${steps.content.writer.name} cannot commit a position together with its rows`;
  if (steps.postponed && !startsOver) reason = 'the target can be checked only after preSql';
  // A restart must reach the unfinished run that it discards.
  else if (writer.checkpoint && delivery !== 'at-least-once' && (config.restart || !startsOver)) {
    try {
      const progress = await inTarget(steps, isDry);
      steps.log.info(
        `Checkpoints are kept ${progress.writer.ledger ? 'in the target' : `in ${localLedgerFolder(steps.identity.localJob)}`}, so a run that stops can be finished with --resume.`,
      );
      return progress;
    } catch (error) {
      if (steps.environment.signal.aborted || isRetryable(error)) throw error;
      reason = messageOf(error)
        .replace(/^\S+( \w+)?: /, '')
        .split('. ')[0];
      await renewWriter();
    }
  }
  if (startsOver || writer.stages) return inMemory;
  if (config.setting.delivery !== 'exactly-once') reason = 'job.setting.delivery is "at-least-once"';
  try {
    const folder = localLedgerFolder(steps.identity.localJob);
    if (!isDry) makeStateFolder(folder);
    steps.log.info(
      `Checkpoints are kept in ${folder}, since ${reason}. They stop a rerun from repeating rows.`,
    );
    return steps.progressWith({ isDurable: true });
  } catch (error) {
    const risk = 'If this run stops, the next one repeats its rows';
    steps.log.warn(
      `No checkpoints are kept, since ${reason}, and the state folder cannot be written: ${messageOf(error)}. ${risk}.`,
    );
    return inMemory;
  }
}

/** The store that `datax status` reads, which refuses nothing. */
export function progressToInspect(steps: Steps): Promise<ProgressStore> {
  return requiredProgress(steps).catch((error: unknown) => {
    if (asksForCheckpoints(steps)) throw error;
    return steps.progressWith({ isDurable: true });
  });
}

/** Removes an unfinished run of which the state folder has only a note. */
export async function discardLocalNote(steps: Steps): Promise<void> {
  const ledger = (await localNoteOf(steps, false))?.ledger();
  if (!ledger) return;
  const { record, splits, checkpoints } = await readRun(ledger, steps.identity.runKey);
  await ledger.change([record ?? [], splits, checkpoints].flat().map(removalOf));
  steps.log.info(`The unfinished run of ${record?.value.startedAt} is discarded.`);
}

/** Rows that were only staged have not arrived, unless an unfinished run with checkpoints has committed them. */
function deliveryOf(writer: Writer, isUnfinished: boolean): Delivery {
  if (writer.delivery) return writer.delivery();
  if (writer.upserts?.() || writer.clearsTarget?.() !== undefined) return 'idempotent';
  if (writer.stages && !(isUnfinished && writer.checkpoint)) return 'idempotent';
  return writer.checkpoint ? 'transactional' : 'at-least-once';
}

/** An unfinished run whose writer was not under checkpoints can only be taken up where it lies. */
async function localNoteOf(steps: Steps, isAsked: boolean): Promise<ProgressStore | undefined> {
  if (!hasStateFolder() || !existsSync(localLedgerFolder(steps.identity.localJob))) return undefined;
  const progress = steps.progressWith({ isDurable: true, isAsked });
  const stored = await readRun(progress.ledger(), steps.identity.runKey);
  return stored.record?.value.isLocalNote && hasProgress(stored) ? progress : undefined;
}

async function inTarget(steps: Steps, isDry: boolean): Promise<ProgressStore> {
  const progress = await underCheckpoints(steps, {});
  await steps.run('checkpoint', 'writer', async () => {
    const ledger = progress.ledger();
    if (!progress.isExact && !steps.environment.config.restart) throw cannotCommit(steps);
    await ledger.probe?.();
    if (!isDry) await ledger.open();
  });
  return progress;
}

async function underCheckpoints(
  steps: Steps,
  plan: Parameters<Steps['progressWith']>[0],
): Promise<ProgressStore> {
  const { config } = steps.environment;
  const { reader, writer } = steps.plugins;
  const { name } = steps.content.writer;
  const settings: CheckpointSettings = {
    job: steps.identity.job,
    exact: config.setting.delivery === 'exactly-once',
    isBuffered: hasFileChannel(config),
    idleSec: Math.min(reader.source?.policy.idleSec ?? IDLE_SEC, config.workerTimeoutSec ?? Infinity),
    run: reader.source
      ? undefined
      : { slot: steps.identity.runKey, isIncremental: reader.remember !== undefined },
  };
  const progress = await during(name, () => steps.progressWith({ ...plan, settings, isDurable: true }));
  if (progress.isExact) return progress;
  if (writer.stages)
    throw new DataxError(
      'CONFIG',
      `${name} delivers its rows only at the end, so it cannot run with checkpoints`,
    );
  if (settings.exact && !progress.writer.repeatsAreHarmless) throw cannotCommit(steps);
  return progress;
}

function cannotCommit({ content }: Steps): DataxError {
  const advice = 'To accept repeated rows after a crash, set job.setting.delivery to "at-least-once"';
  return new DataxError(
    'CONFIG',
    `${content.writer.name} cannot commit a position together with its rows. ${advice}`,
  );
}
