import {
  DataxError,
  defineWriter,
  type Batch,
  type JobFacts,
  type LocalLedger,
  type PluginContext,
  type Schema,
  type TaskContext,
  type Writer,
  type WriterTask,
} from 'datax-ts/plugin';
import { Bulk, describeOutcome, type Outcome } from './bulk.js';
import { Cluster, unless } from './cluster.js';
import { Documents, IdSeries, type Encoded } from './documents.js';
import type { Item } from './items.js';
import { layoutOf, listedColumns, refuse, sourceKeyOf, type Layout, type Options } from './layout.js';
import { policyOf } from './policy.js';
import { Target } from './target.js';
import { Eraser, rollBack, STORED_VERSION, Transaction } from './undo.js';

const REQUEST_BYTES = 4 << 20;
const CLEAN_UP_MS = 2000;
/** These come with the status of a bad document, and are no fault of one. */
const OF_THE_INDEX = ['index_closed_exception', 'invalid_index_name_exception'];

/** What the job's thread has learnt, for a task on any thread. */
type TaskTarget = { index: string; sourceKey: string[]; run: string | null };

function createWriter(context: PluginContext<Options>): Writer<TaskTarget> {
  const { options, columnSettings, signal } = context;
  const cluster = new Cluster(context);
  const target = new Target(cluster, context);
  const policy = policyOf(options, columnSettings);
  const replaces = target.clearing === 'loadMode';
  const listed = listedColumns(options);
  /** The layout of the listed columns is checked at once, whatever the reader gives. */
  const declared =
    listed &&
    layoutOf(
      options,
      listed.map(({ name }) => ({ name, type: 'string' })),
    );
  const alwaysHasKey =
    Boolean(declared?.key ?? options.primaryKeyInfo?.column?.length) || options.sourceKey === 'required';
  const isRouted = Boolean(declared?.routing.length ?? options.esPartitionColumn?.length);
  let checked: Layout[] = [];
  let sourceKey: string[] = [];
  let job: JobFacts | undefined;
  /** Set if rows without a key are to arrive once. */
  let local: LocalLedger | undefined;
  let silentMs: number | undefined;
  let run: string | null = null;

  const hasKey = (): boolean => alwaysHasKey || (checked.length > 0 && checked.every(({ key }) => key));
  const knownFields = (): Layout['fields'] =>
    checked.at(0)?.fields ?? declared?.fields.filter(({ option }) => option.type) ?? [];

  async function undo(stop: AbortSignal, endedRuns?: (string | undefined)[]): Promise<void> {
    const eraser = new Eraser(cluster, (index) => new Bulk(cluster, index, context, stop), stop);
    if (local) await rollBack(local.ledger(), eraser, { endedRuns, silentMs });
  }

  /** Reports an item that was not stored, or fails the job for it. */
  function judge(task: TaskContext, { rejected }: Encoded, item: Item, outcome: Outcome): void {
    const { status, error } = outcome;
    // An update that changes nothing has arrived. A pipeline has dropped any other such row.
    if (status < 300) return item.action === 'update' ? undefined : task.dropped?.(1);
    if (status === 409 && item.hasVersion) return task.dropped?.(1);
    const isOfRow = status === 400 && !OF_THE_INDEX.includes(error?.type ?? '');
    if (isOfRow ? options.ignoreParseError : options.ignoreWriteError)
      return void rejected.set(item.row, { reason: describeOutcome(outcome) });
    throw new DataxError(
      'IO',
      `the document ${JSON.stringify(item.id)} was not written: ${describeOutcome(outcome)}`,
    );
  }

  async function open(task: TaskContext, given: TaskTarget): Promise<WriterTask> {
    await undo(task.signal);
    const bulk = new Bulk(cluster, given.index, context, task.signal);
    const series = new IdSeries();
    const transaction = local && new Transaction(local.ledger(), series, given.index, given.run ?? undefined);
    let current: { shape: string; documents: Documents } | undefined;
    let lastSchema: Schema | undefined;

    async function documentsFor(schema: Schema): Promise<Documents> {
      const shape = current && schema === lastSchema ? current.shape : JSON.stringify(schema);
      lastSchema = schema;
      if (current?.shape === shape) return current.documents;
      const layout = layoutOf(options, schema, given.sourceKey);
      const index = await target.mapped(given.index, layout.fields, task.signal);
      current = { shape, documents: new Documents(schema, layout, index, options, policy) };
      return current.documents;
    }

    /** Values are checked against the mapping that they really get, so the server first maps those that are new to it. */
    async function encode(batch: Batch): Promise<Encoded> {
      const first = series.next;
      const version = transaction && STORED_VERSION;
      const encoded = (await documentsFor(batch.schema)).encode(batch, series, version);
      if (encoded.probes.count === 0) return encoded;
      await bulk.send(encoded.probes);
      current = undefined;
      series.next = first;
      return (await documentsFor(batch.schema)).encode(batch, series, version);
    }

    async function takeBack(stop: AbortSignal): Promise<void> {
      await transaction?.giveUp();
      await undo(stop);
    }

    return {
      maxRows: options.batchSize,
      maxBytes: REQUEST_BYTES,
      async write(batch) {
        const encoded = await encode(batch);
        await transaction?.reserve();
        for (const [item, outcome] of await bulk.send(encoded.items)) judge(task, encoded, item, outcome);
        for (const [row, rejection] of [...encoded.rejected].sort(([a], [b]) => a - b))
          task.dirty(batch, row, rejection);
      },
      flush() {},
      async commit(changes) {
        const isStored = (await transaction?.commit(changes)) ?? false;
        if (!isStored) await takeBack(task.signal);
        return isStored;
      },
      close: () => transaction?.close(),
      // What is not deleted in time is left to the next task.
      abort: () => takeBack(AbortSignal.timeout(CLEAN_UP_MS)),
    };
  }

  return {
    place: () => ({ servers: [cluster.address], names: [target.name] }),
    // The server needs many times as long for a document.
    channelsPerThread: 8,
    stages: replaces,
    wantedTypes: () =>
      listed?.every(({ type }) => type) ? { keeps: 'none' } : { keeps: 'all', holds: ['anyInstant'] },
    clearsTarget: () => (replaces ? 'loadMode replace' : target.clearing),
    upserts: hasKey,
    repeatable: hasKey,
    needsOrder: hasKey,
    beginJob: (facts) => void (job = facts),
    delivery: () =>
      hasKey() || target.clearing ? 'idempotent' : isRouted ? 'at-least-once' : 'transactional',
    targetsWithRows: async () => ((await target.someId()) === undefined ? [] : [target.name]),
    open,
    abort: () => target.abort(),
    destroy: () => cluster.close(),

    async check(schemas) {
      sourceKey = sourceKeyOf(options, schemas.at(0));
      checked = schemas.map((schema) => layoutOf(options, schema, sourceKey));
      const planned = await target.plan(knownFields());
      for (const [at, layout] of checked.entries())
        new Documents(schemas[at], layout, planned, options, policy);
      if (listed || !hasKey() || target.clearing) return;
      if (IdSeries.PATTERN.test((await target.someId().catch(unless(403))) ?? ''))
        refuse(
          `${target.name} was filled without a key, so these rows would not replace their older selves. Fill it again with loadMode replace`,
        );
    },

    checkpoint({ exact, idleSec }, offered) {
      // Only the options count here, since each thread must decide alike.
      if (alwaysHasKey) return { repeatsAreHarmless: true, hasPostSql: false };
      // A document with a routing cannot be deleted by its id alone.
      if (replaces || isRouted || !exact) return { hasPostSql: false };
      local = offered;
      // An owner's rows must be gone by the time that its file is taken over, which counts from its last heartbeat.
      if (offered.isShared) silentMs = (idleSec * 1000) / 2;
      return {
        ledger: () => offered.ledger(),
        usesStateFolder: !offered.isShared,
        hasPostSql: false,
        beginRun(runId, _isResumed, earlier) {
          run = runId;
          return undo(signal, [runId, earlier]);
        },
      };
    },

    prepare: () => target.prepare(knownFields()),

    targets(count, splits) {
      if (
        sourceKey.length > 0 &&
        options.sourceKey === 'ifAny' &&
        new Set(splits.map(({ table }) => table)).size > 1
      )
        refuse(
          'several tables go into one index, and their keys may overlap. Give --mode append for new ids, or --mode upsert',
        );
      return Array.from({ length: count }, () => ({ index: target.destination, sourceKey, run }));
    },

    async publishLoad(written) {
      if (replaces && written === 0 && !job?.allowsEmptySource)
        throw new DataxError(
          'MIN_RECORDS',
          `the source has no rows for ${target.name}. If it may be empty, set job.setting.allowEmptySource to true`,
        );
      await undo(signal);
      await target.publish(checked.length > 0 && !hasKey() ? written : undefined);
      await target.setAlias();
    },
  };
}

export default defineWriter(createWriter);
