/// <reference lib="es2024.sharedmemory" />

// The cells of the shared memory.
const ARRIVALS = 0;
const REJECTED_ROUND = 1;
const FAULT = 2;
// More arrivals than any round needs.
const EVERYONE = 2 ** 30;
const SIGNAL_CHECK_MS = 100;

/** Where the task groups of a process wait for each other, across threads. Each has its own view of the memory. */
export class Meeting {
  private readonly cells: Int32Array;
  private rounds = 0;

  /** A group's `weight` is its part of the `total`, so nobody needs to know how many groups there are. */
  constructor(
    memory: SharedArrayBuffer,
    private readonly weight = 0,
    private readonly total = 0,
  ) {
    this.cells = new Int32Array(memory);
  }

  static allocate(): SharedArrayBuffer {
    return new SharedArrayBuffer(3 * Int32Array.BYTES_PER_ELEMENT);
  }

  /** The code of the first `abandon`, or 0. */
  get fault(): number {
    return Atomics.load(this.cells, FAULT);
  }

  /** Waits for all groups, and tells whether all agree. Two rounds in a row may not both be rejected. */
  async vote(agrees: boolean, signal: AbortSignal): Promise<boolean> {
    const { cells } = this;
    const round = ++this.rounds;
    if (!agrees) Atomics.store(cells, REJECTED_ROUND, round);
    Atomics.add(cells, ARRIVALS, this.weight);
    Atomics.notify(cells, ARRIVALS);
    for (let seen; (seen = Atomics.load(cells, ARRIVALS)) < round * this.total; signal.throwIfAborted())
      await Atomics.waitAsync(cells, ARRIVALS, seen, SIGNAL_CHECK_MS).value;
    return Atomics.load(cells, REJECTED_ROUND) !== round && this.fault === 0;
  }

  /** From now on, nobody waits and no vote passes. */
  abandon(code: number): void {
    Atomics.compareExchange(this.cells, FAULT, 0, code);
    Atomics.store(this.cells, ARRIVALS, EVERYONE);
    Atomics.notify(this.cells, ARRIVALS);
  }
}
