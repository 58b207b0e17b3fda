import type { Batch } from '../../plugin/index.js';
import type { Session } from '../session.js';
import type { Flight, Loader, Sent, Slot } from './dialect.js';

const LONGEST_PAUSE = 256;

/** A session's slots outlast its tasks, and so do the buffers that belong to them. */
const slotsOf = new WeakMap<Session, Slot[]>();

/**
 * Sends batches before the earlier ones are answered, so that a far server never waits for the next. A batch that the
 * server does not take whole is undone with all that followed it, and is then sent in the usual way.
 */
export class Flights<S extends Session> {
  private readonly pending: { batch: Batch; slot: Slot; flight: Flight }[] = [];
  /** How many batches go in the usual way before the next flight. It grows while flights keep failing. */
  private pause = 0;
  private nextPause = 1;

  /** The transaction holds batches whose `send` is still to come. */
  get areUnderWay(): boolean {
    return this.pending.length > 0;
  }

  /** As the loader's `send`. The next calls must be for the `upcoming` batches, with no other statement before them. */
  async send(
    session: S,
    loader: Loader<S>,
    batch: Batch,
    upcoming: readonly Batch[],
    isFirst: boolean,
  ): Promise<Sent> {
    if (this.pause > 0) this.pause--;
    else if (session.pipelines && session.isFar) this.launch(session, loader, [batch, ...upcoming], isFirst);
    const own = this.pending.shift();
    if (!own) return loader.send(session, batch, isFirst);
    if (own.batch !== batch) throw new Error('the batch is not the one that was announced');
    const dropped = await own.flight.dropped;
    if (dropped !== undefined) {
      this.nextPause = Math.ceil(this.nextPause / 2);
      return { rejected: new Map(), dropped };
    }
    await Promise.all(this.pending.splice(0).map(({ flight }) => flight.dropped));
    await own.flight.undo();
    this.holdBack();
    return loader.send(session, batch, false);
  }

  /** Call it when the transaction is lost. */
  forget(): void {
    this.pending.length = 0;
  }

  private launch(session: S, loader: Loader<S>, batches: Batch[], isFirst: boolean): void {
    const { pending } = this;
    for (const batch of batches.slice(pending.length)) {
      if (batch.schema !== batches[0].schema) return;
      const slot = this.freeSlot(session);
      const flight = loader.sendAhead?.(session, batch, isFirst && pending.length === 0, slot);
      if (!flight) return;
      // An error is thrown when the batch has its turn.
      flight.dropped.catch(() => {});
      pending.push({ batch, slot, flight });
    }
  }

  private holdBack(): void {
    this.pause = this.nextPause;
    this.nextPause = Math.min(this.nextPause * 2, LONGEST_PAUSE);
  }

  private freeSlot(session: S): Slot {
    const slots = slotsOf.get(session) ?? [];
    slotsOf.set(session, slots);
    const isFree = (slot: Slot): boolean => this.pending.every((one) => one.slot !== slot);
    if (!slots.some(isFree)) slots.push({ id: slots.length });
    return slots.find(isFree) as Slot;
  }
}
