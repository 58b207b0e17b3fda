import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { requireOrderlyEnd, startAttempt } from './attempt.js';
import { compare, requireMatch } from './compare.js';
import { diceFor } from '../test/support/dice.js';
import { inflict } from './faults.js';
import { makeRows } from './rows.js';
import { jobOf } from './stage.js';
import { isRefused } from './stores/table.js';

// On a busy machine, the short timeouts of these jobs can pass with no fault.
const TIMED_OUT = /^datax: (\[STALLED\]|.*(no answer|no login within))/m;
const CALM_TRIES = 3;

export class Round {
  expected = [];
  refused = [];
  rowsInTarget = 0;
  /** Whether a run that only adds has finished unseen, so that the next is a new one and adds all again. */
  mayStartOver = false;
  /** Whether a job that asks for no checkpoints is now run with --resume. */
  resumes = false;

  constructor(stage, result) {
    Object.assign(this, { stage, result, plan: result.plan, stateDirs: new Set([stage.state]) });
    this.canStartOver = this.plan.mode === 'resume' && !this.plan.target.isCleared && !this.plan.upkeep;
    this.source = stage.ends.source.store;
    this.target = stage.ends.target.store;
    const logins = Object.values(stage.ends).flatMap(({ server }) => [server, server?.options]);
    this.secrets = logins.flatMap((login) => [login?.password, login?.accessKey]).filter(Boolean);
  }

  async play() {
    const { plan } = this;
    const rows = makeRows(diceFor(plan.seed, plan.number, 'rows'), plan);
    const size = Math.ceil(rows.length / plan.deliveries.length);
    for (const [index, faults] of plan.deliveries.entries()) {
      const delivery = rows.slice(index * size, (index + 1) * size);
      await this.source.add(delivery);
      for (const row of delivery)
        (plan.target.refusesRows && isRefused(row) ? this.refused : this.expected).push(row);
      this.save('job.json', jobOf(plan, this.stage));
      await this.deliver(faults, delivery.length);
    }
  }

  async deliver(faults, rowCount) {
    const { mode } = this.plan;
    let isDone = false;
    for (const fault of faults) {
      // A plain job always starts over, so it can meet its next fault even after a success.
      if ((isDone && mode !== 'plain') || this.mayStartOver) break;
      const rowsDue =
        mode === 'plain'
          ? rowCount
          : Math.min(rowCount, this.expected.length + this.refused.length - this.rowsInTarget);
      isDone = await this.runUnder(fault, rowsDue);
      if (!isDone) await this.requireRerunToStop();
    }
    if (mode === 'spool') {
      // Each state folder has its own file channel, which may hold the only copy of some rows.
      for (const stateDir of [...this.stateDirs].reverse()) await this.runCalmly(stateDir);
      const left = await this.source.unretired();
      if (left.length > 0) throw new Error(`The drained spool still has ${left}`);
    } else if (!isDone || mode === 'incremental') await this.runCalmly(this.stage.state);
    await this.check('at the end', true);
  }

  /** Gives whether the job succeeded all the same. */
  async runUnder(fault, rowsDue) {
    const { ends, disks, state } = this.stage;
    const attempts = [this.start(state, fault.kind)];
    const startRival = async () => {
      // A frozen process may hold SQLite's lock, and is then not finished.
      if (this.canStartOver) this.noteProgress(await this.target.read().catch(() => []));
      const [first, rival] = [attempts[0], this.start(this.rivalStateDir(), 'rival')];
      attempts.push(rival);
      // A rival that is slow to begin finds the run finished.
      first.ended.then(
        () => (this.mayStartOver ||= this.canStartOver && first.code === 0 && rival.rowsMoved === 0),
      );
      return rival;
    };
    const record = { kind: fault.kind, outcome: 'missed' };
    this.result.faults.push(record);
    try {
      record.outcome = await inflict({ fault, attempt: attempts[0], rowsDue, ends, disks, startRival });
    } finally {
      await Promise.all(attempts.map(({ ended }) => ended));
      for (const { proxy } of Object.values(ends)) proxy?.reset();
    }
    for (const attempt of attempts)
      requireOrderlyEnd(attempt, this.secrets, this.isExcused?.(attempt, fault));
    // Copies of a spool share its files, so the success of one says nothing of the whole.
    const isShared = this.plan.mode === 'spool' && (attempts.length > 1 || this.stateDirs.size > 1);
    const isDone = !isShared && attempts.some(({ code }) => code === 0);
    await this.check(`after the ${fault.kind}`, isDone);
    return isDone;
  }

  async requireRerunToStop() {
    if (!this.plan.isUnasked || this.resumes || this.rowsInTarget === 0 || this.mayStartOver) return;
    const attempt = this.start(this.stage.state, 'rerun');
    await attempt.ended;
    if (attempt.errorCode !== 'STATE' || !attempt.output.includes('Run with --resume'))
      throw new Error(
        `A plain rerun did not stop. See ${attempt.logFile}, which ends:\n${attempt.output.slice(-700)}`,
      );
    this.resumes = true;
  }

  async runCalmly(stateDir) {
    for (let tries = 1; ; tries++) {
      const attempt = this.start(stateDir, 'calm');
      await attempt.ended;
      requireOrderlyEnd(attempt, this.secrets);
      if (attempt.code === 0) return;
      if (!TIMED_OUT.test(attempt.output) || tries === CALM_TRIES)
        throw new Error(
          `The job failed with no fault. See ${attempt.logFile}, which ends:\n${attempt.output.slice(-700)}`,
        );
      await this.check('after a timeout', false);
    }
  }

  /** Another state folder stands for another machine, where the manual allows one. */
  rivalStateDir() {
    const { mode, channel } = this.plan;
    const { source, target } = this.stage.ends;
    const isBound =
      (mode === 'incremental' && channel === 'file') ||
      target.system.hasLocalLedger ||
      (mode === 'spool' && source.system.hasLocalLocks);
    const stateDir = isBound ? this.stage.state : join(this.stage.state, 'rival');
    this.stateDirs.add(stateDir);
    return stateDir;
  }

  start(stateDir, label) {
    const { attempts, folder } = this.result;
    const logFile = join(folder, `${attempts.length + 1}-${label.replace(' ', '-')}.log`);
    const resumes = this.plan.isUnasked && (this.resumes || label === 'rival' || this.mayStartOver);
    const args = [join(folder, 'job.json'), ...(resumes ? ['--resume'] : [])];
    const env = { ...this.stage.ends.source.system.env, DATAX_STATE_DIR: stateDir };
    attempts.push(startAttempt({ args, env, logFile }));
    return attempts.at(-1);
  }

  noteProgress(actual) {
    this.rowsInTarget = actual.length;
    this.mayStartOver ||= this.canStartOver && actual.length >= this.expected.length;
  }

  /** No value is ever altered. Rows may be missing until the job is done. */
  async check(when, isDone) {
    const { target, mode } = this.plan;
    const actual = await this.target.read();
    const hasStartedOver = this.mayStartOver && actual.length > this.expected.length;
    const expected = hasStartedOver ? [...this.expected, ...this.expected] : this.expected;
    const { mayRepeat } = this.stage.ends.target.system;
    const allowed = { missing: !isDone, repeated: mayRepeat?.(target, { isDone, mode }) };
    try {
      requireMatch(when, compare(expected, actual), allowed);
    } catch (error) {
      this.save('expected.json', expected);
      this.save('actual.json', actual);
      throw error;
    }
    if (isDone && target.refusesRows) this.checkDirtyFile(when, mode === 'plain');
    if (!isDone) this.noteProgress(actual);
    else this.rowsInTarget = actual.length;
  }

  /** It has every refused row. Checkpoints may repeat lines, but a plain run lists each once. */
  checkDirtyFile(when, isPlain) {
    const { dirtyFile } = this.stage;
    const lines = existsSync(dirtyFile) ? readFileSync(dirtyFile, 'utf8').split('\n').filter(Boolean) : [];
    const entries = lines.map((line) => JSON.parse(line));
    const listed = entries.filter(({ run }) => !isPlain || run === entries.at(-1).run);
    const ids = listed.map(({ values }) => Object.values(values)[0]);
    requireMatch(
      `in the dirty file ${when}`,
      compare(
        this.refused.map(({ id }) => id),
        ids,
      ),
      { repeated: !isPlain },
    );
  }

  save(name, value) {
    writeFileSync(join(this.result.folder, name), JSON.stringify(value, null, 1));
  }
}
