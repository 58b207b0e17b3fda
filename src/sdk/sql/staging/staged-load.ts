// The staging tables of one run, from their creation until they are published or dropped.

import { withRetries } from '../../../retry.js';
import { DataxError, messageOf, type JobFacts, type LedgerChange } from '../../plugin/index.js';
import type { ForeignKey } from '../related/dialect.js';
import {
  isMissingTable,
  selectValues,
  StatementError,
  unlessRefused,
  withoutStatement,
  type Session,
} from '../session.js';
import type { TableName } from '../syntax.js';
import { execute } from '../writer/dialect.js';
import type { SqlLedger } from '../writer/sql-ledger.js';
import type { TargetColumn, TargetTable } from '../writer/target-table.js';
import type { Checked, Target } from '../writer/target.js';
import type { TargetKey, Targets } from '../writer/targets.js';
import type { StagingDialect } from './dialect.js';
import { checkNameOf, isLeftOver, newStageName, prefixOf } from './names.js';
import { transferRows, type Publication } from './publish.js';
import { keysBinding } from './references.js';
import { trySwap, whyNotSwapped } from './swap.js';
import { isBare, Transfer } from './transfer.js';

const EITHER = 'The target has either all old rows or all new ones';

/** What publishing needs of a table, since a run that is resumed after its last row has no check. */
type StagedTable = Pick<Checked, 'written' | 'key' | 'loose'> & {
  target: TargetKey;
  schema?: string;
  stage: string;
};

/** The ledger's entry for a run that stages rows. Under `swapping`, the swap has happened if the staging tables are gone. */
export type StagingRecord = {
  run: string;
  phase: 'loading' | 'swapping' | 'published';
  tables: StagedTable[];
};

/** Where a run that can be resumed keeps its `StagingRecord`. */
export interface StagingLedger<S extends Session> {
  ledger: SqlLedger<S>;
  key: string;
  run: string;
  /** The revision that the next compare-and-set expects. */
  revision: number;
}

export class StagedLoad<S extends Session> {
  phase: StagingRecord['phase'] = 'loading';
  private tables: StagedTable[] = [];

  constructor(
    private readonly targets: Targets<S>,
    private readonly dialect: StagingDialect<S>,
    private readonly job: JobFacts,
    private readonly stored?: StagingLedger<S>,
  ) {}

  /** Creates a staging table for each of these. */
  async begin(staged: Target<S>[]): Promise<void> {
    await staged[0].inspect(async (session) => {
      const described: TargetTable[] = [];
      for (const target of staged) described.push(await target.describe(session));
      const keys = await this.keysOf(session, described);
      for (const [index, target] of staged.entries()) {
        const isBound = keysBinding(keys, index).length > 0;
        await this.create(session, target, described[index], isBound);
      }
    });
    await this.save('loading');
  }

  /** Clears what earlier runs have left. */
  async clear(staged: Target<S>[]): Promise<void> {
    const { dialect } = this;
    const left: TableName[] = [];
    await staged[0].inspect(async (session) => {
      for (const target of staged) {
        const { name: table } = await target.describe(session);
        const { schema = table.schema } = await dialect.inspect(session, table);
        for (const name of await dialect.list(session, schema, prefixOf(table.name)))
          if (isLeftOver(name, this.scopeOf(target)))
            left.push(target.dialect.syntax.tableIn({ schema }, name));
      }
    });
    if (left.length === 0) return;
    // A process that was frozen meanwhile would find the tables of the one that has taken over.
    await this.requireOwnRecord();
    await staged[0].inspect(async (session) => {
      for (const table of left) {
        this.targets.context.log.info(`Dropping ${table.name}, which an earlier run has left.`);
        await dialect.drop(session, table).catch(unlessRefused);
      }
    });
  }

  async resume({ phase, tables }: StagingRecord): Promise<void> {
    this.tables = tables;
    this.phase = phase;
    if (phase === 'published') return;
    const isThere = await this.first.inspect((session) => this.areIntact(session));
    if (!isThere && phase === 'swapping') return this.save('published');
    if (!isThere) throw this.lost('are gone, as after a later run of the same table');
    for (const table of tables) this.targetOf(table).stage = this.stageOf(table);
  }

  /** `written` is the count of the whole run. */
  async publish(written: number): Promise<void> {
    const { log, signal } = this.targets.context;
    if (this.phase !== 'published') {
      const started = performance.now();
      const attempt = (): Promise<string> =>
        this.first.pools.rows.use(signal, (session) => this.attempt(session, written));
      const outcome = await withRetries({ log, signal }, attempt).catch(async (error: unknown) => {
        // Another copy of the run may have published the rows, and dropped their tables.
        if (error instanceof DataxError && ['SCHEMA', 'STATE'].includes(error.code))
          await this.requireOwnRecord();
        throw this.explain(error);
      });
      log.info(`${outcome} It took ${Math.round(performance.now() - started)} ms.`);
    }
    for (const table of this.tables) {
      this.targetOf(table).stage = undefined;
      this.targetOf(table).forget();
    }
    await this.drop(signal);
  }

  /** A table that stays is cleared by the next run, so a failure is only logged. */
  async drop(signal: AbortSignal): Promise<void> {
    if (this.tables.length === 0) return;
    await this.first.pools.rows
      .use(signal, async (session) => {
        for (const table of this.tables) await this.dialect.drop(session, this.stageOf(table));
      })
      .catch((error: unknown) =>
        this.targets.context.log.warn(`A staging table stays until the next run: ${messageOf(error)}`),
      );
  }

  private get first(): Target<S> {
    return this.targetOf(this.tables[0]);
  }

  private get replaces(): boolean {
    return this.targets.context.options.loadMode === 'replace';
  }

  private scopeOf({ context }: Target<S>): string {
    return this.replaces ? (context.options.replaceWhere ?? '') : this.job.id();
  }

  private async create(session: S, target: Target<S>, table: TargetTable, isBound: boolean): Promise<void> {
    const { dialect, stored } = this;
    const { syntax } = target.dialect;
    const { options, log } = target.context;
    const { name } = table.name;
    const { written = [], key = [], loose = [] } = target.checked ?? {};
    const { schema = table.name.schema } = await dialect.inspect(session, table.name);
    const replaces = this.replaces && (options.replaceWhere ?? true);
    const maySwap =
      dialect.swap && !(await whyNotSwapped(session, dialect.swap, { table, replaces }, isBound));
    const columns = columnsOf(table, written);
    const only = isBare(table, columns) ? columns : undefined;
    const stage = syntax.tableIn({ schema }, newStageName(name, this.scopeOf(target), stored !== undefined));
    const check =
      typeof replaces === 'string'
        ? `CONSTRAINT ${syntax.quoteName(checkNameOf(stage.name))} CHECK ((${replaces}\n) IS TRUE)`
        : undefined;
    this.tables.push({ target: this.targets.keyOf(target), schema, stage: stage.name, written, key, loose });
    log.info(`The rows for ${target.table} are staged in ${stage.name}.`);
    await dialect.create(session, {
      table: table.name,
      stage,
      check,
      only,
      keepsIndexes: Boolean(maySwap) || (isBound && dialect.refersToAnyIndex === true),
      isDurable: Boolean(maySwap) || stored !== undefined,
    });
    if (only && key.length > 0) {
      const index = syntax.quoteName(`${stage.name}_key`);
      const parts = key.map(syntax.quoteName).join(', ');
      await execute(target.dialect, session, `CREATE UNIQUE INDEX ${index} ON ${stage.sql} (${parts})`);
    }
    target.stage = stage;
  }

  /** Says how it has published the rows. */
  private async attempt(session: S, written: number): Promise<string> {
    const { dialect, stored } = this;
    const { signal } = this.targets.context;
    try {
      if (this.phase === 'swapping' && !(await this.areIntact(session))) return await this.settleSwap();
      const publication = await this.describe(session);
      const rows = await this.countRows(session, publication.transfers, written);
      const outcome = `Published ${rows} row(s)`;
      await session.rollback();
      const announce = (): Promise<void> => this.save('swapping');
      const swap = this.replaces ? dialect.swap : undefined;
      const whyNot = swap && (await trySwap(session, swap, publication, { rows, signal, announce }));
      if (swap && whyNot === undefined) {
        await this.save('published');
        return `${outcome} by a swap of tables.`;
      }
      const plain = publication.transfers.find(({ plan }) => !plan.table.transactional);
      if (plain)
        throw new DataxError(
          'SQL',
          `${plain.name} has no transactions, and could not be swapped since ${whyNot}`,
        );

      await session.rollback();
      if (this.phase === 'swapping') await this.save('loading');
      await stored?.ledger.guard(session);
      await transferRows(session, publication);
      await this.commit(session);
      return `${outcome} in one transaction${whyNot ? `, and not by a swap since ${whyNot}` : ''}.`;
    } finally {
      await session.close();
    }
  }

  /** The reply to a swap was lost, and the staging tables are gone. Only a ledger rules out that a later run has dropped them. */
  private async settleSwap(): Promise<string> {
    if (!this.stored)
      throw new DataxError('CONNECTION_LOST', `the connection was lost during the swap of tables. ${EITHER}`);
    await this.save('published');
    return 'Published the rows by a swap of tables, whose reply was lost.';
  }

  /** If the reply is lost, nobody can say whether the rows are published, so that is not tried again. */
  private async commit(session: S): Promise<void> {
    const { stored } = this;
    try {
      if (!stored) await session.commit();
      else this.noteSaved(await stored.ledger.commitWith(session, this.changeTo('published')));
      this.phase = 'published';
    } catch (error) {
      if (!(error instanceof DataxError) || error instanceof StatementError || error.code === 'BUSY')
        throw error;
      throw new DataxError(error.code, `${error.message}. ${EITHER}`);
    }
  }

  private async describe(session: S): Promise<Publication<S>> {
    const { dialect, tables } = this;
    const { syntax } = this.targets.dialect;
    const described: TargetTable[] = [];
    for (const table of tables) {
      this.targetOf(table).forget();
      described.push(await this.targetOf(table).describe(session));
    }
    const keys = await this.keysOf(session, described);
    const transfers = tables.map((staged, index) => {
      const table = described[index];
      const written = columnsOf(table, staged.written);
      const { options, mode } = this.targetOf(staged).context;
      const upserts = (mode.verb === 'update' || mode.verb === 'replace') && staged.key.length > 0;
      const referred = keys
        .filter(({ parent }) => parent.index === index)
        .map(({ parent }) => parent.columns);
      const key = upserts ? columnsOf(table, staged.key) : matchingKey(table, written, referred);
      const plan = {
        table,
        stage: this.stageOf(staged),
        written,
        replaces: this.replaces && (options.replaceWhere ?? true),
        key,
        upsertsBy: upserts ? columnsOf(table, staged.loose) : undefined,
      };
      return new Transfer(plan, dialect, syntax);
    });
    return {
      dialect,
      syntax,
      transfers,
      keys,
      log: this.targets.context.log,
      lease: (signal) => this.first.pools.rows.leaseOnce(signal),
    };
  }

  /** Fails if rows are missing from the staging tables, or if none are to replace some. */
  private async countRows(session: S, transfers: Transfer<S>[], written: number): Promise<number> {
    const { syntax } = this.targets.dialect;
    let total = 0;
    for (const [index, { plan, name, inScope }] of transfers.entries()) {
      if (!(await this.isIntact(session, this.tables[index])))
        throw this.lost('are gone, as after a crash of the server or a later run of the same table');
      const [[count]] = await selectValues(session, `SELECT count(*) FROM ${plan.stage.sql}`);
      transfers[index].rows = Number(count);
      total += Number(count);
      if (count !== '0' || !this.replaces || this.job.allowsEmptySource) continue;
      const oldRows = syntax.limit(`SELECT 1 AS found FROM ${plan.table.name.sql} WHERE ${inScope}`, 1);
      if (written === 0 || (await session.query(oldRows)).length > 0)
        throw new DataxError(
          'MIN_RECORDS',
          `the source has no rows for ${name}. If it may be empty, set job.setting.allowEmptySource to true`,
        );
    }
    const isCounted = this.targets.chosen.every(
      ({ stage, mergesRows, context }) => stage && !mergesRows && context.mode.verb === 'insert',
    );
    if (isCounted && total !== written) throw this.lost(`are ${total}, though ${written} were written`);
    return total;
  }

  private async areIntact(session: S): Promise<boolean> {
    for (const table of this.tables) if (!(await this.isIntact(session, table))) return false;
    return true;
  }

  private async isIntact(session: S, table: StagedTable): Promise<boolean> {
    const stage = this.stageOf(table);
    try {
      await session.query(`SELECT 1 FROM ${stage.sql} WHERE 1 = 0`);
      return (await this.dialect.isIntact?.(session, stage)) ?? true;
    } catch (error) {
      if (isMissingTable(error)) return false;
      throw error;
    }
  }

  private async keysOf(session: S, tables: TargetTable[]): Promise<ForeignKey[]> {
    const names = tables.map(({ name }) => name);
    return (await this.targets.dialect.foreignKeys?.(session, names, true)) ?? [];
  }

  private targetOf({ target: [table, , source] }: StagedTable): Target<S> {
    const { targets } = this;
    return targets.get(source === undefined ? targets.keys[table] : targets.keyFor(source));
  }

  private stageOf({ schema, stage }: StagedTable): TableName {
    return this.targets.dialect.syntax.tableIn({ schema }, stage);
  }

  private async save(phase: StagingRecord['phase']): Promise<void> {
    if (this.stored) this.noteSaved(await this.stored.ledger.change(this.changeTo(phase)));
    this.phase = phase;
  }

  private changeTo(phase: StagingRecord['phase']): LedgerChange[] {
    if (!this.stored) return [];
    const { key, revision, run } = this.stored;
    return [{ key, revision, value: { run, phase, tables: this.tables } }];
  }

  private async requireOwnRecord(): Promise<void> {
    const { stored } = this;
    if (stored && ((await stored.ledger.get([stored.key])).at(0)?.revision ?? 0) !== stored.revision)
      throw takenOver();
  }

  private noteSaved(isSaved: boolean): void {
    if (!isSaved) throw takenOver();
    if (this.stored) this.stored.revision++;
  }

  private lost(problem: string): DataxError {
    const remedy = this.stored ? 'Run with --restart to load them again' : 'Run the job again';
    return new DataxError('STATE', `the staged rows ${problem}. Nothing was published. ${remedy}`);
  }

  private explain(error: unknown): unknown {
    const isRefusal = error instanceof DataxError && ['SQL', 'SCHEMA', 'MIN_RECORDS'].includes(error.code);
    if (!isRefusal || this.phase === 'published') return error;
    const isKept =
      this.stored && error.code !== 'MIN_RECORDS' && this.tables.length < this.targets.chosen.length;
    const rerun = isKept ? '. A resumed run tries the same rows again, and --restart loads them anew' : '';
    return new DataxError(error.code, `nothing was published: ${withoutStatement(error)}${rerun}`);
  }
}

function takenOver(): DataxError {
  return new DataxError('BUSY', 'another copy of this run has taken over its staged rows');
}

/** In the table's order. */
function columnsOf({ name, columns }: TargetTable, names: string[]): TargetColumn[] {
  const gone = names.find((one) => !columns.some((column) => column.name === one));
  if (gone !== undefined)
    throw new DataxError('SCHEMA', `${name.name} has lost its column "${gone}" during the run`);
  return columns.filter((column) => names.includes(column.name));
}

/** A unique key that the new rows have. One that others refer to comes first, since its values must not move. */
function matchingKey(table: TargetTable, written: TargetColumn[], referred: string[][]): TargetColumn[] {
  const isWritten = (part: string): boolean => written.some(({ name }) => name === part);
  const isReferred = (parts: string[]): boolean =>
    referred.some((columns) => columns.join() === parts.join());
  const keys = [...table.uniqueKeys.values()].filter((parts) => parts.every(isWritten));
  return columnsOf(table, keys.find(isReferred) ?? keys.at(0) ?? []);
}
