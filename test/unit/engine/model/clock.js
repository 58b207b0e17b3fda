// A clock that jumps to the next timer whenever nothing else is left to do.

import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';

const realTurn = timers.setImmediate;

export class Clock {
  now = 0;
  #timers = new Set();

  /** Returns how to put the real clock back. */
  install() {
    const fakes = [
      [performance, 'now', () => this.now],
      [globalThis, 'setTimeout', (run, ms, ...values) => this.#set(() => run(...values), ms)],
      [globalThis, 'clearTimeout', (timer) => this.#timers.delete(timer)],
      [timers, 'setTimeout', (ms, _, options) => this.sleep(ms, options?.signal)],
      [timers, 'setImmediate', () => this.sleep(0)],
    ];
    const swap = () => {
      for (const entry of fakes) {
        const [owner, name, other] = entry;
        entry[2] = owner[name];
        owner[name] = other;
      }
      syncBuiltinESMExports();
    };
    swap();
    return swap;
  }

  sleep(ms, signal) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const stop = () => {
        this.#timers.delete(timer);
        reject(signal.reason);
      };
      const timer = this.#set(() => {
        signal?.removeEventListener('abort', stop);
        resolve();
      }, ms);
      signal?.addEventListener('abort', stop);
    });
  }

  /** Lets time pass until `work` has settled. */
  async until(work) {
    let isSettled = false;
    const settled = work.finally(() => (isSettled = true));
    settled.catch(() => {});
    for (await realTurn(); !isSettled; await realTurn()) {
      const [next] = [...this.#timers].sort((a, b) => a.at - b.at);
      if (!next) continue;
      this.#timers.delete(next);
      this.now = Math.max(this.now, next.at);
      next.run();
    }
    return settled;
  }

  forgetTimers() {
    this.#timers.clear();
  }

  #set(run, ms = 0) {
    const timer = { run, at: this.now + ms, unref: () => timer };
    this.#timers.add(timer);
    return timer;
  }
}
