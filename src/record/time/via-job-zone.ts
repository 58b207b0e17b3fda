// By the job's zone, a reader turns 2024-01-01T00:00:00Z into the wall-clock time of a `date` column, and text without
// an offset into an `instant`. A target with a zone of its own must undo that, and only the values can tell when.

import type { Column, Schema } from '../column.js';
import { isSecondPass, type TimeZone } from './time-zone.js';

/** Tells what its rule has converted by the job's zone since it was last asked, if anything. */
export type ZoneTracker = () => Pick<Column, 'viaJobZone' | 'hasSecondPass'> | undefined;

/** The tracker of each rule that may convert by the job's zone. */
const trackers = new WeakMap<object, ZoneTracker>();
/** Writers plan once for each schema, which they know by its identity. */
const variants = new WeakMap<Schema, Map<string, Schema>>();

export function withTracker<Rule extends object>(rule: Rule, tracker: ZoneTracker): Rule {
  trackers.set(rule, tracker);
  return rule;
}

/** Turns instants into a zone's wall-clock times, and notes when one of them cannot be turned back. */
export class WallClocks {
  private hasSecondPass?: true;

  constructor(private readonly zone: TimeZone) {}

  of(instant: number): number {
    const offset = this.zone(instant);
    if (isSecondPass(this.zone, instant, offset)) this.hasSecondPass = true;
    return instant + offset;
  }

  /** The answer of a tracker. */
  note(viaJobZone: Column['viaJobZone']): ReturnType<ZoneTracker> {
    const { hasSecondPass } = this;
    this.hasSecondPass = undefined;
    return viaJobZone && { viaJobZone, hasSecondPass };
  }
}

/** The schema of a batch whose columns have just gone through these rules. */
export function withZonesNoted(schema: Schema, rulesOf: (column: number) => object[]): Schema {
  const seen = schema.map(({ type }, column) =>
    type === 'date' ? rulesOf(column).flatMap((rule) => trackers.get(rule)?.() ?? [])[0] : undefined,
  );
  if (!seen.some(Boolean)) return schema;
  const known = variants.get(schema) ?? new Map<string, Schema>();
  const key = JSON.stringify(seen);
  const variant =
    known.get(key) ?? schema.map((column, index) => (seen[index] ? { ...column, ...seen[index] } : column));
  variants.set(schema, known.set(key, variant));
  return variant;
}
