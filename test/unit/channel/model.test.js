import { expect, test } from 'vitest';
import { seeded } from '../../support/seeded.js';
import { sampleSize } from '../../support/sweep.js';
import { FlakyDisk } from './flaky-disk.js';
import { backlogOf, openLog, put, take } from './helpers.js';

/** Plays random steps on a log and on a plain queue, and compares them after each. */
class Game {
  /** Every frame that was put and not undone. The counts are indexes into it. */
  queue = [];
  committed = 0;
  /** Puts that must survive anything, and settled frames that must not come back. */
  durable = 0;
  forgotten = 0;
  settled = 0;
  taken = [];
  nextId = 1;
  crashes = 0;

  constructor(seed) {
    this.random = seeded(seed);
    this.disk = new FlakyDisk(this.random);
  }

  async play(steps) {
    const moves = [
      'put',
      'put',
      'put',
      'put',
      'put',
      'take',
      'take',
      'take',
      'settle',
      'settle',
      'sync',
      'untake',
      'unput',
      'close',
      'crash',
      'wait',
    ];
    await this.reopen();
    for (let step = 0; step < steps; step++) {
      await this[moves[Math.floor(this.random() * moves.length)]]().catch((error) => {
        if (this.disk.process || error.name === 'AssertionError') throw error;
      });
      if (!this.disk.process) await this.reopen();
    }
  }

  async put() {
    const entry = { id: this.nextId++, commits: this.random() < 0.6 };
    this.queue.push(entry);
    await put(this.log, entry.id, entry.commits);
    if (entry.commits) this.committed = this.queue.length;
  }

  async sync() {
    await this.log.sync();
    this.durable = this.committed;
    expect((await backlogOf(this.log)).map(({ id }) => id)).toEqual(
      this.queue.slice(this.settled).map(({ id }) => id),
    );
  }

  async take() {
    const frame = take(this.log, this.taken.at(-1)?.end.at ?? this.log.head.at);
    if (!frame) return;
    expect(frame.id).toBe(this.queue[this.settled + this.taken.length].id);
    this.taken.push(frame);
    // What the taker has seen is durable.
    if (frame.commits) this.durable = Math.max(this.durable, this.settled + this.taken.length);
  }

  async settle() {
    const count = this.taken.findLastIndex(({ commits }) => commits) + 1;
    if (count === 0) return;
    const isFinal = this.random() < 0.3;
    this.settled += count;
    await this.log.settle(this.taken.splice(0, count).at(-1).end, isFinal);
    if (isFinal) this.forgotten = this.settled;
  }

  async untake() {
    this.taken = [];
  }

  async unput() {
    this.taken = [];
    await this.log.rollBack();
    this.queue.length = this.committed;
  }

  async close() {
    await this.log.close();
    [this.durable, this.forgotten] = [this.committed, this.settled];
    this.die();
  }

  /** The crash comes a few steps of the disk from now, wherever that is. */
  async crash() {
    let left = Math.floor(this.random() * 12);
    this.disk.beforeStep = () => left-- === 0 && this.die();
  }

  async wait() {
    for (let turns = this.random() * 200; turns > 0; turns--) await null;
  }

  die() {
    this.crashes++;
    const fate = this.random();
    if (fate < 0.3) return this.disk.kill();
    this.disk.losePower();
    if (fate < 0.85) return;
    // One slot or both are lost.
    for (const slot of fate < 0.93 ? [0, 1] : [this.crashes % 2]) {
      this.disk.live.delete(`/checkpoint/log.${slot}`);
      this.disk.stored.delete(`/checkpoint/log.${slot}`);
    }
    this.forgotten = 0;
  }

  async reopen() {
    let frames;
    while (!frames) {
      if (this.random() < 0.3) await this.crash();
      try {
        const settings = {
          segmentBytes: 200 + this.random() * 2000,
          checkpointMs: this.random() < 0.3 ? 0 : Infinity,
        };
        this.log = await openLog(this.disk, settings);
        frames = await backlogOf(this.log);
      } catch (error) {
        if (this.disk.process) throw error;
      }
      if (!this.disk.process) frames = undefined;
    }
    const ids = this.queue.map(({ id }) => id);
    const from = frames.length > 0 ? ids.indexOf(frames[0].id) : this.settled;
    const to = from + frames.length;
    expect(frames.map(({ id }) => id)).toEqual(ids.slice(from, to));
    expect(from).toBeGreaterThanOrEqual(this.forgotten);
    expect(from).toBeLessThanOrEqual(this.settled);
    expect(to).toBeGreaterThanOrEqual(this.durable);
    expect(frames.at(-1)?.commits).not.toBe(false);
    expect(this.log.committed.rows - this.log.head.rows).toBe(frames.length);
    this.settled = from;
    this.queue.length = this.committed = this.durable = to;
    this.taken = [];
  }
}

test('a log behaves as a queue through kills and losses of power', async () => {
  const seeds = Number(process.env.SEEDS ?? sampleSize(30, 150));
  let crashes = 0;
  for (let seed = 1; seed <= seeds; seed++) {
    const game = new Game(seed * 7919);
    await game.play(300).catch((error) => {
      error.message = `seed ${seed}: ${error.message}`;
      throw error;
    });
    crashes += game.crashes;
  }
  expect(crashes).toBeGreaterThan(20 * seeds);
});

test('the model notices a log that does not sync', async () => {
  const game = new Game(1);
  const { handle } = game.disk;
  game.disk.handle = (...args) => ({ ...handle.apply(game.disk, args), sync: async () => {} });
  await expect(game.play(1000)).rejects.toThrow();
});
