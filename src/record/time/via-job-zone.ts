// By the job's zone, a reader turns 2024-01-01T00:00:00Z into the wall-clock time of a `date` column, and text without
// an offset into an `instant`. A target with a zone of its own must undo that, and only the values can tell when.

import type { Column, Schema } from '../column.js';

/** Tells how many values its rule has converted by the job's zone since it was last asked. */
export type ZoneTracker = () => Column['viaJobZone'];

/** The tracker of each rule that may convert by the job's zone. */
const trackers = new WeakMap<object, ZoneTracker>();
/** Writers plan once for each schema, which they know by its identity. */
const variants = new WeakMap<Schema, Map<string, Schema>>();

export function withTracker<Rule extends object>(rule: Rule, tracker: ZoneTracker): Rule {
  trackers.set(rule, tracker);
  return rule;
}

/** The schema of a batch whose columns have just gone through these rules. */
export function withZonesNoted(schema: Schema, rulesOf: (column: number) => object[]): Schema {
  const seen = schema.map(({ type }, column) =>
    type === 'date' ? rulesOf(column).flatMap((rule) => trackers.get(rule)?.() ?? [])[0] : undefined,
  );
  if (!seen.some(Boolean)) return schema;
  const known = variants.get(schema) ?? new Map<string, Schema>();
  const variant =
    known.get(seen.join()) ??
    schema.map((column, index) => (seen[index] ? { ...column, viaJobZone: seen[index] } : column));
  variants.set(schema, known.set(seen.join(), variant));
  return variant;
}
