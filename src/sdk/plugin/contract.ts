import type { Json, JsonObject } from '../../json.js';
import type { Logger } from '../../log/logger.js';
import type { Batch } from '../../record/batch.js';
import type { ColumnSettings } from '../../record/column-settings.js';
import type { Schema } from '../../record/column.js';
import type { Row } from '../../record/row-packer.js';
import type { LedgerChange } from '../../storage/ledger.js';
import type { Storage } from '../../storage/storage.js';
import type { CheckpointSettings, LocalLedger, Place, Progress, WriterCheckpoints } from './checkpoints.js';
import type { Formats } from './format.js';
import type { InferenceNeeds, WantedTypes } from './inference.js';
import type { MirrorSource, MirrorTarget } from './mirror.js';
import type { RelatedTables, TableNeeds } from './related-tables.js';
import type { Source } from './source.js';
import type { CreatesTables, DefinesTables, DefineTables } from './table-definition.js';
import type { TargetChange } from './target-change.js';
import type { TaskContext } from './task-context.js';

export type Awaitable<T> = T | Promise<T>;

/** What a plugin is created with, once on each thread that runs it. */
export interface PluginContext<Options> {
  /** The job's `parameter`, checked against the schema in `plugin.json`, with defaults filled in. */
  readonly options: Options;
  readonly log: Logger;
  /** Aborted when the job fails or is interrupted. */
  readonly signal: AbortSignal;
  /** The job's `setting.retrySec`. */
  readonly retrySec?: number;
  /** False for a job from a URL without `--trust-url`. Such a job must not get this machine's credentials. */
  readonly isTrusted?: boolean;
  /** Whether the job has `setting.verify`, so that a writer's rows are read back before `post`. */
  readonly isVerified?: boolean;
  readonly columnSettings: ColumnSettings;
  /** Local files, unless an option marked `"plugin": "storage"` has a URL. That option then holds only the path. */
  readonly storage: Storage;
  /** For the file kit: the built-in formats, and the job's own if an option is marked `"plugin": "format"`. */
  readonly formats: Formats;
}

/** One task's share of the source. It is JSON, since the task may run on another thread. Keep secrets out. */
export interface Split extends JsonObject {
  /** Names the task in logs and in the report. */
  label?: string;
  /** The server it reads from. Tasks of one server are spread over the task groups. */
  resource?: string;
  /** Decides whether the job is worth threads, and gives the progress bar its ETA. */
  estimatedRows?: number;
  /** The table that it reads, without a schema. The summary counts by it, and a writer may choose the target by it. */
  table?: string;
  /** For `remember`, if the reader knows while planning where the next run starts. */
  next?: Json;
  /** What the writer's `charsetsOf` gave for the split's table. Text that is stored in the same set is read as its bytes. */
  charsets?: (string | null)[];
}

export interface ReadNeeds {
  channels: number;
  /** Each table has a target of its own. So tables may differ, and their columns must name their `table`. */
  tablesApart: boolean;
  /** A `check` may tell the size of an input that channels can share. If it is large, threads start meanwhile. */
  expectBytes?(bytes: number): void;
}

export interface SplitNeeds extends ReadNeeds, TableNeeds {
  /** A row that an earlier run has delivered may be delivered again. */
  upserts: boolean;
  /** The writer's result depends on the order of the rows, so a source that has one, such as a file, stays whole. */
  keepOrder: boolean;
  /** How many tasks will run at once, if the writer takes fewer than `channels`. More splits then gain no speed. */
  atOnce?: number;
  /** The splits will be stored, and read from positions. */
  resumable: boolean;
  /** The engine resumes a split without positions by counting its rows, so a reader need not give costly ones. */
  countsRows?: boolean;
  /** What `remember` returned after the job's last successful run. */
  state?: Json;
}

/**
 * Rows, and perhaps the reader's position after them. A row is an array of plain values, or a plain object whose keys
 * name the columns. A key that an object lacks is NULL.
 */
export type Rows =
  | readonly (Row | object)[]
  | { rows: readonly (Row | object)[]; position?: Json; dirty?: { row: Row | object; reason: string }[] };

/** Steps that readers and writers share. All but `destroy` run on the job's own thread only. */
export interface Lifecycle {
  /** Asked once, to tell this job from others. Without it, the plugin's options stand for its place. */
  place?(): Place;
  /** Runs first, if `job.preHandler` names this plugin. */
  preHandler?(job: JsonObject): Awaitable<void>;
  /** Runs after every task has succeeded within the job's limits. */
  post?(): Awaitable<void>;
  /** Runs after `post`, if `job.postHandler` names this plugin. */
  postHandler?(job: JsonObject): Awaitable<void>;
  /** Runs last on every thread, whatever happened. */
  destroy?(): Awaitable<void>;
}

/** Lets the tasks of one process see the source at one point in time, on whichever threads they run. */
export interface ReaderSnapshot<S extends Split> {
  /** Runs on the job's thread, just before these splits are read. Its result goes to `join`, and may hold shared memory. */
  begin(splits: S[], channels: number, signal: AbortSignal): Promise<unknown>;
  /** Runs for all task groups at once, each on its own thread and before its first task. An error fails the job. */
  join(shared: unknown, splits: S[], channels: number, signal: AbortSignal): Promise<void>;
  /** Why the tasks did not see one point in time, if so. Asked on the job's thread, after the last task. */
  whyNone(): string | undefined;
}

export interface Reader<S extends Split = Split, Output = Batch>
  extends Lifecycle, DefinesTables, MirrorSource {
  /**
   * Set by a reader whose splits keep coming, in place of `splits`. It always runs with checkpoints. Its `read` then
   * serves only `datax preview`, and gives the waiting rows without changing anything.
   */
  readonly source?: Source<Output>;
  /** Says which of its place's rows it reads, as a SQL condition does. Jobs that differ in it do not stop each other. */
  readonly selection?: string;
  /** The columns of its plain rows. Without them, types are inferred from the values. */
  readonly columns?: Schema;
  /**
   * Set by a reader whose input can be read only once, such as a pipe. It runs first, on the job's thread, unless the job is
   * only checked. Its result names the input: runs that differ in it neither resume nor stop each other.
   */
  openInput?(readsTwice: boolean): Promise<string>;
  /** Asked before a task is tried again. It says why not, in words for the user, if rows that were read are gone. */
  whyNotAgain?(): string | undefined;
  /** Tests all it can without changing anything. Returns each distinct schema it will read, if `columns` does not say. */
  check?(needs: ReadNeeds): Awaitable<Schema[] | void>;
  /** Runs after `check`, for a reader whose types cost time to find. If it gives schemas, they replace those of the check. */
  inferTypes?(needs: InferenceNeeds): Promise<Schema[] | undefined>;
  /** Does the work that `inferTypes` has given to a helper. It runs on that thread, in a reader of its own. */
  assist?(work: Json): Promise<Json>;
  /**
   * Asked after `check`, if the writer `clearsTarget`. It says so, in words for the user, if the input has not come,
   * as with a folder without files. A source that is there and has no rows is not missing.
   */
  missingInput?(): Awaitable<string | undefined>;
  /** Asked after both checks, for the first of the writer's changes that reaches what the reader reads, and a name for that source. */
  findChanged?(changes: TargetChange[]): Promise<{ source: string; change: TargetChange } | undefined>;
  /** Asked on each thread as its tasks go on, for the columns that the source has and the job does not read. */
  unreadColumns?(): string[];
  /** The source decides the order of the columns, as under a `*` in SQL, so the job has not said in which order the columns come. */
  readonly selectsStar?: boolean;
  /** The option, if any, under which the reader reads rows of earlier runs again. The writer must then upsert. */
  readonly repeatsRowsBy?: string;
  /** The option, if any, under which the tasks need something that ends with the job's process. It rules out a distributed run. */
  readonly staysInProcessBy?: string;
  /** Its tasks share something that cannot cross threads. */
  readonly staysOnThread?: boolean;
  /** How many channels one thread can keep busy, if the writer `isLight`. More than 1 if the reader mostly waits for a server. */
  readonly channelsPerThread?: number;
  /** Set by a reader whose tasks can share one view of the source. */
  readonly snapshot?: ReaderSnapshot<S>;
  /** Runs once both sides are checked. The first step that may change anything. */
  prepare?(): Awaitable<void>;
  /** Divides the work for about this many channels. Without it there is one task. */
  splits?(channels: number, needs: SplitNeeds): Awaitable<Iterable<S> | AsyncIterable<S>>;
  /**
   * The engine takes over each batch, and pulls the next only when the channel has room. A reader that gives
   * positions must start after `task.checkpoint.from`. Without them, a split commits once, at its end, or is counted.
   */
  read(split: S, task: TaskContext): AsyncIterable<Output> | Iterable<Output>;
  /** The rows of a split, if that is cheaper to learn than by reading them. */
  count?(split: S, signal: AbortSignal): Awaitable<number | undefined>;
  /** Runs once no more rows will be read, before the writer's `post`. */
  release?(): Awaitable<void>;
  /** What to store of a split in the target, if not all of it. */
  saveSplit?(split: S): Split;
  /** A stored split for a resumed run, after `check`. It fails if the source no longer fits the progress. */
  resumeSplit?(saved: Split, progress: Progress): Awaitable<S>;
  /**
   * The next run's `state`, from each split's last position. It is not asked if no split has a position or a
   * `next`, and may be asked twice for one run. A reader that has it always runs with checkpoints.
   */
  remember?(
    positions: (Json | undefined)[],
    run: { splits: Split[]; state?: Json },
  ): Awaitable<Json | undefined>;
  /** The options that a `state` holds for, beside the reader's place. Without it, all that are not `tuning`. */
  readonly stateOptions?: string[];
  /** Lines for `datax status`. */
  describeState?(state: Json): string[];
}

/**
 * How a target keeps a row from arriving twice after a crash.
 * - `idempotent`: running the job again gives the same result, since it clears the target, upserts or stages its rows.
 * - `transactional`: rows commit together with the engine's ledger, which `checkpoint` gives.
 * - `token`: the target can tell whether the rows of a token have arrived, through what `checkpoint` gives.
 * - `at-least-once`: it cannot.
 */
export type Delivery = 'idempotent' | 'transactional' | 'token' | 'at-least-once';

/** What the engine knows of a job as a whole, and a writer of tables needs. */
export interface JobFacts {
  defineTables: DefineTables;
  /** The job's `errorLimit` lets some dirty rows pass. */
  toleratesDirtyRows: boolean;
  /** The job sets `allowEmptySource`. */
  allowsEmptySource: boolean;
  /** The same for the runs of one job with the same variables. */
  id(): string;
  /** Whether the run keeps checkpoints, in the target or elsewhere. It is known from `prepare` on. */
  hasCheckpoints(): boolean;
}

export interface Writer<Target extends Json = Json>
  extends Lifecycle, CreatesTables, MirrorTarget, RelatedTables {
  /** How many channels one thread can keep busy. More than 1 if the writer mostly waits for a server. */
  readonly channelsPerThread?: number;
  /** Its tasks share something that cannot cross threads. */
  readonly staysOnThread?: boolean;
  /** Its tasks run one after another on the job's thread, in the order of their splits. */
  readonly takesTasksInTurn?: boolean;
  /** It does little more with a row than copy it. */
  readonly isLight?: boolean;
  /** Set if rows reach the target only in `post`, so that a job that fails has written none. */
  readonly stages?: boolean;
  /** A form of the output that no option states. A run that began in another form is not resumed. */
  readonly impliedFormat?: string;
  /** It pairs each batch's columns with the target's by name, and adds those that the target lacks. */
  readonly addsColumns?: boolean;
  /** Set if it chooses a target by each column's and split's `table`. */
  readonly routesTables?: boolean;
  /**
   * Asked after `check`, to choose the checkpoints of a job that asks for none. Without it, a writer is `idempotent` if
   * it `stages`, `upserts` or `clearsTarget`, and otherwise `transactional` if it has `checkpoint`.
   */
  delivery?(): Awaitable<Delivery>;
  /**
   * Names the tables or other targets that hold rows, or may. It is asked after `check`, under `requireEmptyTarget` and
   * before a run is resumed that did not ask for checkpoints, since an empty target has lost that run's rows.
   */
  targetsWithRows?(): Awaitable<string[] | undefined>;
  /**
   * Puts the writer under checkpoints, once on each thread. It runs first if the job asks for them, and otherwise
   * after `check`. It throws to refuse them, and a job that did not ask then goes on with a new writer.
   */
  checkpoint?(settings: CheckpointSettings, local: LocalLedger): WriterCheckpoints<Target>;
  /** Asked before `check`, by a reader that would have to infer types. Without it, that reader keeps each value's spelling. */
  wantedTypes?(): Awaitable<WantedTypes | undefined>;
  /** Runs first, on the job's thread. */
  beginJob?(job: JobFacts): void;
  /** Runs beside the reader's `check`, to save time. Its failure is ignored, so `check` must meet it again. */
  connect?(): Promise<void>;
  /**
   * Tests all it can without changing anything, including that it can take these schemas. `readsStar` means that the
   * reader's `column` is `*`, so that the source decides the order of the columns and not the job.
   */
  check?(schemas: Schema[], readsStar?: boolean): Awaitable<void>;
  /** Asked by `datax check` of a job that has passed: what its user may want to change. */
  advise?(): Awaitable<string[]>;
  /** Asked if a run fails for its dirty rows: what in the target may have caused them, and the remedy. */
  explainDirtyRows?(): Awaitable<string[]>;
  /** Names the option or statement by which a run may remove what the target holds, if any. It asks no server. */
  clearsTarget?(): string | undefined;
  /** Asked after `check`. What a run would add rows to, and what it would remove. */
  changes?(): Awaitable<TargetChange[]>;
  /** Asked after `check`. The `charset` of each column that rows of this table go into, if any has one. */
  charsetsOf?(table: string | undefined): (string | null)[] | undefined;
  /** Whether `prepare` creates or alters one of these tables. If so, a failed check is repeated after it. */
  reshapes?(tables: string[]): boolean;
  /**
   * Runs after the reader's `prepare`. If a check had to wait for it, it gets `checkAgain`, to call as soon as
   * the tables have their shape. Otherwise that check is repeated afterwards.
   */
  prepare?(checkAgain?: () => Promise<void>): Awaitable<void>;
  /** Whether writing rows a second time leaves the same result, which failover needs. Asked after `check`. */
  repeatable?(): boolean;
  /** Whether that holds for the rows of a later run too. Asked after `check`. */
  upserts?(): boolean;
  /** Whether the order of rows decides the result, as in an upsert. Asked after `prepare`. */
  needsOrder?(): boolean;
  /** Gives each task its target, in the order of the reader's splits. */
  targets?(taskCount: number, splits: readonly Split[]): Awaitable<Target[]>;
  open(task: TaskContext, target: Target): Awaitable<WriterTask>;
  /** Runs once the rows are within the job's limits, before they are verified. Otherwise it is like `publishLoad`. */
  endLoad?(written: number): Awaitable<void>;
  /**
   * Runs once the rows are within the job's limits and verified, before `post`. It gets the count of the whole run. A
   * run that is resumed calls it again, so it must be safe to repeat.
   */
  publishLoad?(written: number): Awaitable<void>;
  /**
   * Runs once if the run fails, when its tasks have ended. It undoes what `prepare` began and `post` has not
   * published, unless the writer is under checkpoints. Its own failure is only logged.
   */
  abort?(): Awaitable<void>;
  /**
   * How to read the columns that rows of this schema went into. It lets the job be verified. `readSource` is for a writer
   * whose rows decide which part of the target is the job's.
   */
  readBack?(schema: Schema | undefined, readSource?: ReadSource): Awaitable<ReadBack | OwnReadBack>;
}

/** Reads the whole source once more. A batch lasts until `take` returns. */
export type ReadSource = (take: (batch: Batch) => void) => Promise<void>;

export interface ReadBack {
  /** Names the target in messages. */
  label: string;
  /** A reader, as in a job file. */
  name: string;
  parameter: JsonObject;
}

/** For a target that no job could read, such as files that are not in view yet. */
export interface OwnReadBack {
  label: string;
  reader: Reader;
}

export interface WriterTask {
  /** Larger batches are cut to these sizes before `write`. */
  readonly maxRows?: number;
  readonly maxBytes?: number;
  /** How long `close` may take before the job fails. It is 20 unless set. */
  readonly closeTimeoutSec?: number;
  /** How many `upcoming` batches `write` would like to see, so that it can send them to a far target early. */
  readonly lookahead?: number;
  /**
   * Delivers the rows, or with `commit` holds them for it. The batch is recycled when it returns. Unless the task
   * fails, the next calls are for the `upcoming` batches, with no `commit` or `flush` before them.
   */
  write(batch: Batch, upcoming?: readonly Batch[]): Awaitable<void>;
  /** How many rows of `upcoming` batches are in the target for good. A task that fails counts them as written. */
  writtenAhead?(): number;
  /** How many rows of earlier batches still wait for `flush`. A task that fails does not count them as written. */
  heldRows?(): number;
  /**
   * Makes the rows written so far and the changes to the writer's ledger durable together, or neither if a
   * revision differs. `write` may be called while it runs; those rows belong to the next commit.
   */
  commit?(changes: LedgerChange[]): Promise<boolean>;
  /**
   * Whether these entries of the ledger still have these revisions. It is asked after a `write` that refused rows,
   * which may only be duplicates of what a process that has taken over has loaded.
   */
  holds?(entries: LedgerChange[]): Promise<boolean>;
  /**
   * For a writer without a ledger: makes the rows written so far durable, before a position is stored. One that
   * has `hasArrived` gets a token, and must hold its rows back until this call.
   */
  flush?(token?: string): Awaitable<void>;
  /**
   * For a target that forgets tokens: makes a token known there before it is stored and flushed, so that an unknown one
   * is a forgotten one. False if no rows wait, and then the token is not stored.
   */
  reserve?(token: string): Promise<boolean>;
  /** Runs after the last batch. */
  close?(): Awaitable<void>;
  /** Runs if the task fails, instead of `close` or after a failed one. */
  abort?(): Awaitable<void>;
}

export type ReaderFactory<Options, S extends Split = Split> = (
  context: PluginContext<Options>,
) => Awaitable<Reader<S, Batch | Rows>>;

export type WriterFactory<Options, Target extends Json = Json> = (
  context: PluginContext<Options>,
) => Awaitable<Writer<Target>>;

export function defineReader<Options, S extends Split = Split>(
  create: ReaderFactory<Options, S>,
): ReaderFactory<Options, S> {
  return create;
}

export function defineWriter<Options, Target extends Json = Json>(
  create: WriterFactory<Options, Target>,
): WriterFactory<Options, Target> {
  return create;
}
