// Where a run keeps its progress: in its target, in the state folder, or in memory.

import { dirname, resolve } from 'node:path';
import { DataxError, during, messageOf } from '../../errors.js';
import { channelPlanOf, hasFileChannel, writerPatienceOf } from '../../file-channel/channel-plan.js';
import { notePathOf } from '../../progress/note-ledger.js';
import {
  isRetryable,
  localLedgerFolder,
  type ProgressPlan,
  type ProgressStore,
} from '../../progress/store.js';
import type { CheckpointSettings } from '../../sdk/plugin/checkpoints.js';
import type { Delivery, Writer } from '../../sdk/plugin/contract.js';
import { makeStateFolder } from '../../storage/state-folder.js';
import type { Steps } from '../steps/steps.js';
import { noteOf } from './rerun.js';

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
  if (source && !source.files && hasFileChannel(config))
    throw new DataxError(
      'CONFIG',
      `${steps.content.reader.name} cannot be used with a file channel. Set core.transport.channel.class to "memory" in the job, which wins over core.json`,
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
  steps.runKey = steps.identity.runKey;
  const noted = source || config.restart ? undefined : await noteOf(steps, true);
  if (noted) return noted;
  const patience = writerPatienceOf(steps) ?? (watches ? { setting: '' } : steps.progress.plan.patience);
  return underCheckpoints(steps, { isAsked: true, patience });
}

/**
 * Checks a job that asks for no checkpoints, which shows whether it needs them, and gives it the best that its target
 * allows. `newWriter` replaces a writer that was put under checkpoints in vain. A dry run changes nothing.
 */
export async function checkAndChooseProgress(
  steps: Steps,
  newWriter: () => Promise<Writer>,
  isDry: boolean,
): Promise<void> {
  const { config, run } = steps.environment;
  const { writer } = steps.plugins;
  const { marker } = steps;
  const optsOut = config.setting.resume === false;
  await steps.check(true);
  const noted = optsOut || config.restart ? undefined : await noteOf(steps, false);
  if (noted) return void (steps.progress = noted);

  const delivery = run.cleared?.includes(steps.targetId)
    ? 'idempotent'
    : await steps.run('check', 'writer', () => deliveryOf(writer, marker.isUnfinished));
  const startsOver = optsOut || delivery === 'idempotent';
  let obstacle = cannotCommit(steps).message;
  if (steps.postponed && !startsOver) obstacle = 'the target can be checked only after preSql';
  // A restart must reach the unfinished run that it discards.
  else if (writer.checkpoint && delivery !== 'at-least-once' && (config.restart || !startsOver)) {
    try {
      return await keepInTarget(steps, isDry);
    } catch (error) {
      if (steps.environment.signal.aborted || isRetryable(error)) throw error;
      obstacle =
        config.setting.delivery === 'exactly-once'
          ? messageOf(error)
          : 'job.setting.delivery is "at-least-once"';
      steps.useWriter(await newWriter());
      await steps.check(true, { check: () => steps.schemas });
    }
  }
  // The reason is the error's first sentence, without the plugin and step that it names.
  if (!startsOver && !writer.stages)
    keepInStateFolder(steps, obstacle.replace(/^\S+( \w+)?: |\. .*/gs, ''), isDry);
  if (isDry || steps.progress.plan.isDurable || !marker.isUnfinished) return;
  marker.overtake();
  steps.log.warn('This job has an unfinished run, which is discarded, since this one has no checkpoints.');
}

/** The store that `datax status` reads, which refuses nothing. */
export function progressToInspect(steps: Steps): Promise<ProgressStore> {
  return requiredProgress(steps).catch((error: unknown) => {
    if (asksForCheckpoints(steps)) throw error;
    return steps.progress;
  });
}

/** Rows that were only staged have not arrived, unless an unfinished run with checkpoints has committed them. */
function deliveryOf(writer: Writer, isUnfinished: boolean): Delivery | Promise<Delivery> {
  if (writer.delivery) return writer.delivery();
  if (writer.upserts?.() || writer.clearsTarget?.() !== undefined) return 'idempotent';
  if (writer.stages && !(isUnfinished && writer.checkpoint)) return 'idempotent';
  return writer.checkpoint ? 'transactional' : 'at-least-once';
}

async function keepInTarget(steps: Steps, isDry: boolean): Promise<void> {
  const progress = await underCheckpoints(steps, {});
  if (!progress.isExact && !steps.environment.config.restart) throw cannotCommit(steps);
  await steps.run('checkpoint', 'writer', async () => {
    if (!isDry) await progress.ledger().open();
    await progress.ledger().probe?.();
  });
  const place = progress.isLedgerLocal ? localLedgerFolder(steps.identity.localJob) : 'the target';
  steps.log.info(`Checkpoints are kept in ${place}, so a run that stops can be finished with --resume.`);
  steps.progress = progress;
}

function keepInStateFolder(steps: Steps, reason: string, isDry: boolean): void {
  try {
    const notePath = notePathOf(steps.identity);
    if (!isDry) makeStateFolder(dirname(notePath));
    steps.log.info(
      `Checkpoints are kept in ${notePath}, since ${reason}. They stop a rerun from repeating rows.`,
    );
    steps.progress = steps.progressWith({ isDurable: true, notePath });
  } catch (error) {
    const problem = `${reason}, and the state folder cannot be written: ${messageOf(error)}`;
    steps.log.warn(
      `No checkpoints are kept, since ${problem}. If this run stops, the next one repeats its rows.`,
    );
  }
}

async function underCheckpoints(steps: Steps, plan: Partial<ProgressPlan>): Promise<ProgressStore> {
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
