import { setTimeout as sleep } from 'node:timers/promises';
import type { Parcel, Ticket } from '../../sdk/plugin/feed.js';
import type { Point } from '../log/frame.js';
import { BufferedParcel } from './buffered-parcel.js';
import { Extent, type Filler } from './extent.js';
import type { TaskLog } from './task-log.js';

const MOST_BYTES_AT_ONCE = 1 << 22;
const POSTPONED_MS = 1000;

/** Gives out the files in a lane's log, in order, and settles their frames when they are dealt with. */
export class BufferedFeed {
  /** The ends of the files that are dealt with but lie behind one that is not, by their starts. */
  private readonly finished = new Map<number, Point>();
  private mustWait = false;

  constructor(
    private readonly log: TaskLog,
    private readonly filler: Filler,
    private readonly reclaim: (ticket: Ticket) => Promise<Parcel>,
  ) {}

  async take(most: number, signal: AbortSignal): Promise<Parcel[]> {
    const { log, filler } = this;
    if (this.mustWait) await sleep(POSTPONED_MS, undefined, { signal });
    this.mustWait = false;
    // It may be taking up the last file again, which it must do before we take that.
    while (filler.state === 'starting') await log.group.space.changed(signal);
    const parcels: Parcel[] = [];
    const { head } = log.frames;
    for (let start = head; parcels.length < most;) {
      while (this.finished.has(start.at)) start = this.finished.get(start.at) as Point;
      const isFirst = parcels.length === 0;
      const extent = await Extent.from(start, log, filler, isFirst ? signal : undefined);
      const end = extent?.scan(head.at + MOST_BYTES_AT_ONCE);
      // Files of one name share their mark, so they take turns.
      if (!extent || !(end || isFirst) || parcels.some(({ name }) => name === extent.name)) break;
      const file = await this.reclaim(extent.ticket);
      parcels.push(
        new BufferedParcel(file, extent, isFirst, signal, (ending) => this.finish(extent, ending)),
      );
      if (!end) break;
      start = end;
    }
    // Only gaps can be left.
    if (parcels.length === 0) await log.frames.settle(log.frames.committed);
    return parcels;
  }

  private async finish(extent: Extent, ending: { end?: Point; isFinal: boolean }): Promise<void> {
    const { frames } = this.log;
    if (!ending.end) return void (this.mustWait = true);
    this.finished.set(Math.max(extent.start.at, frames.head.at), ending.end);
    let { head } = frames;
    for (let end; (end = this.finished.get(head.at)); head = end) this.finished.delete(head.at);
    this.log.isPressed = false;
    await frames.settle(head, ending.isFinal);
  }
}
