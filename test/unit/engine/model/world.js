// A fake source and target, and the processes that run the real engine between them.

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { runLocally } from '../../../../src/engine/engine.js';
import { roundsOf } from '../../../../src/engine/job-container.js';
import { DataxError, toFailure } from '../../../../src/errors.js';
import { JobLog } from '../../../../src/log/job-log.js';
import { PerfTrace } from '../../../../src/report/perf-trace.js';
import { createStopper, GracefulStop } from '../../../../src/stopping.js';

const COLUMNS = [{ name: 'id', type: 'string' }];
const SPLITS = ['a', 'b'];
const PAGES = 3;
const PAGE_MS = 70;
const STEP_MS = 2;
const FOREVER = new Promise(() => {});

const rowsOf = (split, page) => [`${split}${page}x`, `${split}${page}y`];
export const ALL_ROWS = SPLITS.flatMap((split) =>
  Array.from({ length: PAGES }, (_, page) => rowsOf(split, page)).flat(),
);

/** What outlasts a process: the target's rows, the ledger wherever it lies, and the tokens that the target has seen. */
export class World {
  rows = [];
  entries = new Map();
  tokens = new Map();
  finishedRuns = 0;
  /** Each page that the source has served. */
  served = [];
  rivals = [];

  /** `reader` is `splits`, `incremental` or `source`, and `writer` a delivery. */
  constructor(clock, config, { reader, writer }) {
    Object.assign(this, { clock, config, readerKind: reader, writerKind: writer });
  }

  /** Makes all the changes or none. Values pass through JSON, as they do in every real ledger. */
  change(changes) {
    if (changes.some(({ key, revision }) => (this.entries.get(key)?.revision ?? 0) !== revision))
      return false;
    for (const { key, revision, value, finishedAt } of JSON.parse(JSON.stringify(changes))) {
      if (value === undefined) this.entries.delete(key);
      else this.entries.set(key, { key, revision: revision + 1, value, finishedAt });
      if (value?.phase === 'finished') this.finishedRuns++;
    }
    return true;
  }

  hearOfNote(value) {
    if (value?.phase)
      this.change([{ key: 'note', revision: this.entries.get('note')?.revision ?? 0, value }]);
  }
}

/** One run of the job. `faults` has a function for some of its steps, by their number, that wraps the step. */
export class Process {
  steps = [];
  /** The rows that the reader has handed over. */
  yielded = [];
  isDead = false;
  #stopper = createStopper();
  #die;

  constructor(world, { faults = {}, ...setting } = {}) {
    Object.assign(this, { world, faults, setting });
  }

  /** Gives the error, if any, and the counts. A process that is killed gives `killed`. */
  async run() {
    const spec = (kind, create) => ({
      kind,
      name: `model${kind}`,
      isBuiltIn: true,
      options: {},
      create,
      identityOptions: { values: {}, variables: [] },
    });
    const contents = [
      {
        reader: spec('reader', () => this.#reader()),
        writer: spec('writer', () => this.#writer()),
        transformers: [],
      },
    ];
    const base = this.world.config;
    const config = {
      ...base,
      contents,
      setting: { ...base.setting, speed: { channel: 2 }, ...this.setting },
    };
    const [trace, stop] = [new PerfTrace(), new GracefulStop(this.#stopper.signal)];
    const running = runLocally(
      roundsOf({ config, log: new JobLog(() => {}), trace, signal: stop.signal, stop, run: {} }),
    );
    const killed = new Promise((resolve) => (this.#die = resolve));
    const error = await Promise.race([running.catch(toFailure), killed]);
    return { error, written: trace.totals.recordsWritten };
  }

  /** No step of it ever returns again. */
  kill() {
    this.isDead = true;
    this.freeLocks();
    this.#die({ code: 'killed' });
    return FOREVER;
  }

  terminate() {
    this.#stopper.abort(new DataxError('INTERRUPTED', 'stopped by SIGTERM'));
  }

  /** As the system does for a dead process, and as another machine would not see them. */
  freeLocks() {
    const folder = process.env.DATAX_STATE_DIR;
    for (const name of existsSync(folder) ? readdirSync(folder, { recursive: true }) : [])
      if (name.endsWith('.lock')) rmSync(join(folder, name));
  }

  /** The ledger as this process reaches it. */
  ledger = {
    open: () => this.#step('ledger.open', () => {}),
    get: (keys) => this.#step('ledger.get', () => keys.flatMap((key) => this.world.entries.get(key) ?? [])),
    list: (prefix, before) =>
      this.#step('ledger.list', () =>
        [...this.world.entries.values()].filter(
          ({ key, finishedAt }) => key.startsWith(prefix) && (before === undefined || finishedAt < before),
        ),
      ),
    change: (changes) => this.#step('ledger.change', () => this.world.change(changes)),
  };

  async #step(name, effect) {
    await this.world.clock.sleep(STEP_MS);
    if (this.isDead) return FOREVER;
    const fault = this.faults[this.steps.push(name) - 1];
    return fault ? fault({ name, effect, process: this }) : effect();
  }

  async *#pages(split, task, first = 0) {
    const { world } = this;
    for (let page = task.checkpoint?.from ?? first; page < PAGES; page++) {
      await world.clock.sleep(PAGE_MS, task.signal);
      const rows = await this.#step('read', () => rowsOf(split, page));
      world.served.push(`${split}${page}`);
      yield { rows: rows.map((id) => [id]), position: page + 1 };
      this.yielded.push(...rows);
    }
  }

  #reader() {
    const { readerKind, entries } = this.world;
    const reader = {
      columns: COLUMNS,
      staysOnThread: true,
      splits: (_, { state }) => SPLITS.map((name, index) => ({ name, first: state?.[index] ?? 0 })),
      read: ({ name, first }, task) => this.#pages(name, task, first),
    };
    if (readerKind === 'incremental') reader.remember = () => SPLITS.map(() => PAGES);
    if (readerKind !== 'source') return reader;
    const isDone = (name) => [...entries.values()].some(({ value }) => value.label === name && value.done);
    const waiting = SPLITS.filter((name) => !isDone(name));
    const source = {
      policy: { commit: { seconds: 0.1 } },
      waiting: async () => ({ count: waiting.length, estimatedRows: 0 }),
      take: async (most) =>
        waiting.splice(0, most).map((name) => ({ name, read: (task) => this.#pages(name, task) })),
      ledger: () => this.ledger,
    };
    return { ...reader, source };
  }

  #writer() {
    const { world } = this;
    const { writerKind, tokens } = world;
    const checkpoints = {
      transactional: { ledger: () => this.ledger },
      // A token that has not arrived is used up by the question.
      token: {
        hasArrived: (token) =>
          this.#step('hasArrived', () => tokens.set(token, tokens.get(token) ?? false).get(token)),
      },
    }[writerKind];
    const open = () => {
      const held = [];
      const deliver = () => void world.rows.push(...held.splice(0));
      const hold = (batch) => void held.push(...[...batch.rows()].flat());
      return {
        write: (batch) => this.#step('write', () => (hold(batch), checkpoints ? undefined : deliver())),
        // Rows that are written during a commit belong to the next.
        commit: (changes, rows = held.splice(0)) =>
          this.#step('commit', () => world.change(changes) && Boolean(world.rows.push(...rows) + 1)),
        flush: (token) =>
          this.#step('flush', () => {
            if (tokens.has(token)) throw new DataxError('BUSY', 'the token is used up');
            if (token) tokens.set(token, true);
            deliver();
          }),
        close: () => this.#step('close', () => {}),
      };
    };
    return {
      ...(checkpoints && { checkpoint: () => checkpoints }),
      open: () => this.#step('open', open),
      post: () => this.#step('post', () => {}),
    };
  }
}
