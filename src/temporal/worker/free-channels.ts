import { EventEmitter, once } from 'node:events';

/** Holds a worker to its number of channels, which Temporal can do only for each of its two queues apart. */
export class FreeChannels {
  private readonly events = new EventEmitter().setMaxListeners(0);

  constructor(private free: number) {}

  /** Returns the function that gives the channel back, or nothing if `signal` aborts first. */
  async take(signal: AbortSignal): Promise<(() => void) | undefined> {
    while (this.free === 0 && !signal.aborted) await once(this.events, 'freed', { signal }).catch(() => {});
    if (signal.aborted) return undefined;
    this.free--;
    return () => {
      this.free++;
      this.events.emit('freed');
    };
  }
}
