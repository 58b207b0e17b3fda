import { requireMatch, compare } from './compare.js';
import { poll, totalsOf } from './poll.js';
import { Round } from './round.js';
import { serversStoppedBy } from './servers.js';
import { jobOf } from './stage.js';
import { isRefused } from './stores/table.js';
import { MARKS, oldRows, sourceVersions } from './versions.js';

const STAGED_ROWS_LOST = /\[STATE\].*the staged rows are gone|\[SCHEMA\].*datax_stage_/;

const idsOf = (rows) => rows.map(({ id }) => id);

/** A round in which each delivery is a new version of the source, and takes the target from `before` to `expected`. */
export class UpkeepRound extends Round {
  before = [];

  async play() {
    const { plan } = this;
    const versions = sourceVersions(plan);
    this.expected = oldRows(plan, versions[0]);
    await this.target.prepare(this.expected);
    for (const [index, rows] of versions.entries()) {
      if (index > 0 && plan.upkeep.kind === 'evolve') await this.source.grow();
      await this.source.replaceAll(rows);
      this.before = this.expected;
      this.refused = rows.filter((row) => plan.target.refusesRows && isRefused(row));
      this.expected = this.resultOf(rows);
      this.saveJob();
      if (index > 0) await this.requireStopForOldRows();
      const isIncrement = index > 0 && plan.mode === 'incremental' && plan.upkeep.gained.length === 0;
      const rowCount = rows.length - (isIncrement ? versions[0].length : 0);
      await this.watch(() => this.deliver(plan.deliveries[index], rowCount));
    }
  }

  saveJob() {
    this.save('job.json', jobOf(this.plan, this.stage, this.source.columns()));
  }

  /** The rows that the target is to have once it has followed a source with these. */
  resultOf(rows) {
    const { hasWhere, marker } = this.plan.upkeep;
    const isDirty = (row) => this.plan.target.refusesRows && isRefused(row);
    const loaded = rows.filter((row) => !isDirty(row));
    if (hasWhere) return [...loaded, ...this.before.filter((row) => row.step < 0 || isDirty(row))];
    if (!marker) return loaded;
    const ids = new Set(idsOf(rows));
    return [
      ...loaded.map((row) => ({ ...row, [marker]: null })),
      ...this.before.filter(({ id }) => !ids.has(id)).map((row) => ({ ...row, [marker]: MARKS[marker] })),
    ];
  }

  /** An incremental job that appends cannot fill in a new column. It must stop, and go on once it may update. */
  async requireStopForOldRows() {
    const { upkeep, target } = this.plan;
    if (!target.appends || upkeep.gained.length === 0) return;
    const attempt = this.start(this.stage.state, 'stop');
    await attempt.ended;
    if (!attempt.errorCode || !attempt.output.includes('writeMode'))
      throw new Error(`The job did not stop for its old rows. See ${attempt.logFile}`);
    requireMatch('after the stop', compare(this.before, await this.readTarget()), {});
    target.writeMode = target.upsert;
    this.saveJob();
  }

  async watch(work) {
    const { upkeep, target } = this.plan;
    if (!upkeep.replaces) return work();
    const [before, after] = [this.before, this.expected].map(totalsOf);
    const mayLoseServer = serversStoppedBy(this.plan).includes(target.server);
    const client = poll(this.target, {
      before,
      after,
      snapshotMs: upkeep.snapshotMs,
      mayLoseServer,
      mayBeAltered: upkeep.kind === 'evolve',
    });
    await work().finally(client.stop);
    const { reads, complaint = reads === 0 ? 'could never read' : undefined } = await client.stop();
    this.result.reads = (this.result.reads ?? 0) + reads;
    if (complaint)
      throw new Error(`The polling client ${complaint}. The old totals are ${before}, and the new ${after}`);
  }

  async deliver(faults, rowCount) {
    const { attempts } = this.result;
    let [isDone, rowsDue] = [false, rowCount];
    for (const fault of faults) {
      const first = attempts.length;
      isDone = await this.runUnder(fault, rowsDue);
      if (this.plan.mode !== 'plain') rowsDue = Math.max(rowsDue - attempts[first].rowsMoved, 0);
      if (!isDone) continue;
      // The other of two processes may have begun a run of its own, and a fault may have kept a staging table.
      isDone = attempts.length === first + 1 && !attempts[first].output.includes('A staging table stays');
      break;
    }
    if (!isDone || this.plan.mode === 'incremental') await this.runCalmly(this.stage.state);
    await this.check('at the end', true);
    const flaw = await this.target.findFlaw();
    if (flaw) throw new Error(`At the end, ${flaw}`);
  }

  /** Without checkpoints, staged rows outlast neither a crash of their server nor a later run. */
  isExcused({ output }, fault) {
    return (
      this.plan.mode === 'plain' &&
      ['crash', 'takeover', 'twin'].includes(fault.kind) &&
      STAGED_ROWS_LOST.test(output)
    );
  }

  async readTarget() {
    const { marker } = this.plan.upkeep;
    const rows = await this.target.read();
    if (!marker) return rows;
    return rows.map((row) => ({
      ...row,
      [marker]: [null, '0'].includes(row[marker]) ? null : MARKS[marker],
    }));
  }

  async check(when, isDone) {
    const { before, expected } = this;
    const actual = await this.readTarget();
    try {
      if (isDone) requireMatch(when, compare(expected, actual), {});
      else if (!this.plan.upkeep.replaces) this.requireHalfway(when, actual);
      else requireMatch(when, compare(totalsOf(actual) === totalsOf(before) ? before : expected, actual), {});
    } catch (error) {
      for (const [name, rows] of Object.entries({ before, expected, actual }))
        this.save(`${name}.json`, rows);
      throw error;
    }
    const hasRivals = this.result.faults.some(({ kind }) => kind === 'twin' || kind === 'takeover');
    if (isDone && this.plan.target.refusesRows)
      this.checkDirtyFile(when, this.plan.mode === 'plain' && !hasRivals);
  }

  /** Each row is its old or its new self, none that is to stay is gone, and of those that are to go, all are or none. */
  requireHalfway(when, actual) {
    const { before, expected } = this;
    const { marker } = this.plan.upkeep;
    const valuesOf = (rows) => rows.map((row) => ({ ...row, ...(marker && { [marker]: null }) }));
    const { altered } = compare(valuesOf([...before, ...expected]), valuesOf(actual));
    const { repeated } = compare([...new Set(idsOf(actual))], idsOf(actual));
    const [had, wanted, has] = [before, expected, actual].map(
      (rows) => new Set(idsOf(rows.filter((row) => !row[marker]))),
    );
    const missing = [...had].filter((id) => wanted.has(id) && !has.has(id));
    requireMatch(when, { altered, repeated, missing }, { missing: this.plan.target.isCleared });
    const leaving = [...had].filter((id) => !wanted.has(id));
    const left = leaving.filter((id) => !has.has(id));
    if (left.length > 0 && left.length < leaving.length)
      throw new Error(`Only ${left.length} of ${leaving.length} deleted rows are gone ${when}`);
  }
}
