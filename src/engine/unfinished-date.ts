// Finds the unfinished run of a job whose `${date:}` has moved on since.

import type { JobConfig, RunDate } from '../config/job-config.js';
import type { DatedJob } from '../config/load.js';
import { DataxError } from '../errors.js';
import { hasFileChannel } from '../file-channel/channel-plan.js';
import { hasBacklog } from '../file-channel/job/backlog.js';
import { SOURCE_SPLIT } from '../progress/checkpoint.js';
import { DateNote } from '../progress/date-note.js';
import { isRetryable } from '../progress/store.js';
import { hasProgress, readRecords, type Entry, type RunRecord } from '../progress/stored-run.js';
import { PerfTrace } from '../report/perf-trace.js';
import type { Checkpoint } from '../sdk/plugin/checkpoints.js';
import type { LedgerEntry } from '../storage/ledger.js';
import { JobContainer } from './job-container.js';
import { asksForCheckpoints } from './run/choose-progress.js';
import { findRun, RESTART, rowsOf } from './run/rerun.js';
import type { Steps } from './steps/steps.js';

export interface Search {
  /** The job is about to run. Otherwise it is only looked at, and nothing is changed or refused. */
  runs: boolean;
  /** The job resumes whatever its settings say, as a distributed one does. */
  resumes?: boolean;
  /** The command has `--resume`. Then a run with `--date` counts too, and so does one without checkpoints. */
  takesAny?: boolean;
  /** Further moments at which the job has run and failed. */
  moments?: number[];
}

/** A moment at which the job may have an unfinished run. */
interface Lead extends Pick<RunDate, 'moment' | 'isGiven'> {
  note?: DateNote;
}

interface Unfinished {
  resumes: boolean;
  /** How many rows it has committed, if that is known. */
  rows?: number;
}

/** It fails if the job is to run, and that run stands in its way. */
export async function unfinishedMoment(job: DatedJob, given: Search): Promise<number | undefined> {
  const { config, calendar, log, datesAt } = job;
  const search = { ...given, runs: given.runs && !config.setting.dryRun };
  const date = config.date as RunDate;
  const finder = new Finder(job, search);
  const leads: Lead[] = [
    ...DateNote.like(date).map((note) => ({ ...note.date, note })),
    ...(await finder.leadsInTarget()),
    ...(search.moments ?? []).map((moment) => ({ moment, isGiven: false })),
  ];
  const isOther = ({ moment, isGiven }: Lead): boolean =>
    datesAt(moment) !== datesAt(date.moment) && (!isGiven || search.takesAny === true);
  const sorted = leads.filter(isOther).sort((a, b) => +a.isGiven - +b.isGiven || a.moment - b.moment);
  const logger = log.logger('main', 'Engine');
  for (const lead of sorted) {
    const run = await finder.follow(lead);
    if (!run) continue;
    const when = calendar.describe(lead.moment);
    if (search.runs && config.restart) {
      logger.warn(`The unfinished run for ${when} is given up. To finish it, give --resume --date ${when}`);
      continue;
    }
    if (search.runs && !run.resumes) {
      const problem = `the run for ${when} is unfinished, and has committed ${run.rows} row(s)`;
      const advice = `Run with --resume to finish it with that date. To go on to the current date, ${RESTART}`;
      throw new DataxError('STATE', `${problem}. ${advice}`);
    }
    logger.warn(
      `The run for ${when} is unfinished, so \${date:} keeps that date. Once it has finished, run the job again for the current one.`,
    );
    return lead.moment;
  }
  return undefined;
}

class Finder {
  /** The job at each of its dates, since many notes may be of other jobs that ran on the same day. */
  private readonly configs = new Map<string, JobConfig>();
  /** The dates for which the job has a note of its own. The note is followed first, and knows more than other leads. */
  private readonly noted = new Set<string>();

  constructor(
    private readonly job: DatedJob,
    private readonly search: Search,
  ) {}

  /** The job's ledger has its other runs too, unless the date decides which ledger that is. It serves where no state folder lasts. */
  async leadsInTarget(): Promise<Lead[]> {
    const { config } = this.job;
    const leads: Lead[] = [];
    const read = async (steps: Steps): Promise<undefined> => {
      if (!steps.progress.writer.ledger || steps.progress.source) return;
      const records = await steps.run('check', 'writer', () => readRecords(steps.progress.ledger()));
      for (const { value } of records) if (value.date && value.phase !== 'finished') leads.push(value.date);
    };
    await this.firstOf(config, (steps) =>
      read(steps).catch((error: unknown) => {
        // An account that may not read a ledger has none. A file channel runs while its target is down.
        const isDown = isRetryable(error) || (error instanceof DataxError && error.code === 'CONNECT');
        if (isDown && this.search.runs && !hasFileChannel(config)) throw error;
        return undefined;
      }),
    );
    return leads;
  }

  /** The run that a lead stands for, if it is this job's and has not finished. A note that leads nowhere is removed. */
  async follow({ moment, note }: Lead): Promise<Unfinished | undefined> {
    const { job, search, configs } = this;
    const dates = job.datesAt(moment);
    if (!note && this.noted.has(dates)) return undefined;
    const config = configs.get(dates) ?? (await job.at(moment));
    configs.set(dates, config);
    return this.firstOf(config, async (steps) => {
      if (note && !note.isOf(steps.identity)) return undefined;
      if (note) this.noted.add(dates);
      const isUnderWay = search.runs && (await note?.isUnderWay());
      const { isGiven = false, startsOver = false } = note?.date ?? {};
      // Processes share a source. A backfill, or a run without checkpoints, is in nobody's way.
      if (isUnderWay && (steps.progress.source || isGiven || startsOver)) return undefined;
      if (isUnderWay)
        throw new DataxError('BUSY', `this job's run for ${job.calendar.describe(moment)} is under way`);
      if (startsOver) {
        if (search.takesAny) return { resumes: true };
        if (search.runs) note?.remove();
        return undefined;
      }
      const run = await this.unfinishedRun(steps, note).catch((error: unknown) => {
        if (search.runs && !config.restart && !hasFileChannel(config)) throw error;
        return { resumes: true };
      });
      if (search.runs && (!run || config.restart)) note?.remove();
      return run;
    });
  }

  private async unfinishedRun(steps: Steps, note: DateNote | undefined): Promise<Unfinished | undefined> {
    const { progress, marker } = steps;
    const { config } = steps.environment;
    const resumes = asksForCheckpoints(steps);
    if (hasFileChannel(config) && hasBacklog(steps)) return { resumes };
    if (progress.source) {
      const files = await steps.run('check', 'writer', () => progress.ledger().list(SOURCE_SPLIT));
      // A file that the run has finished may not have been retired yet. A worker's note may have outlived its run.
      const since = note && !this.search.resumes ? note.date.moment : Infinity;
      const isOfRun = ({ value, finishedAt }: LedgerEntry): boolean =>
        finishedAt === undefined ? (value as Checkpoint).read > 0 : finishedAt >= since;
      return files.some(isOfRun) ? { resumes } : undefined;
    }
    const stored = await steps.run('check', 'writer', () => findRun(steps));
    const { record, checkpoints } = stored;
    if (!record?.value.date || record.value.phase === 'finished' || marker.isOvertaken(progress.place))
      return undefined;
    if (this.search.runs && config.restart && progress.writer.ledger)
      await giveUp(steps, record, record.value);
    // A run that has read all there was, and found nothing, would fail in the same way for ever.
    const hasWork = checkpoints.length === 0 || checkpoints.some(({ value }) => !value.done);
    return hasProgress(stored) || (resumes && hasWork) ? { resumes, rows: rowsOf(stored) } : undefined;
  }

  /** Looks at the entries of `job.content` until one gives a result. */
  private async firstOf<T>(
    given: JobConfig,
    look: (steps: Steps) => Promise<T | undefined>,
  ): Promise<T | undefined> {
    const { log, signal } = this.job;
    const config = this.search.resumes ? { ...given, setting: { ...given.setting, resume: true } } : given;
    for (const content of config.contents) {
      const container = new JobContainer(content, { config, log, signal, trace: new PerfTrace(), run: {} });
      try {
        // The run itself says why a plugin cannot be made, unless an earlier step mends that.
        const steps = await container.inspect().catch(() => undefined);
        const optsOut = steps && config.setting.resume === false && !asksForCheckpoints(steps);
        const result = steps && !optsOut ? await look(steps) : undefined;
        if (result) return result;
      } finally {
        await container.destroy();
      }
    }
    return undefined;
  }
}

/** Without its date, the record is found only by a command that gives that date. */
async function giveUp(
  { progress }: Steps,
  { key, revision }: Entry<RunRecord>,
  record: RunRecord,
): Promise<void> {
  const ledger = progress.ledger();
  await ledger.open();
  await ledger.change([{ key, revision, value: { ...record, date: undefined } }]);
}
