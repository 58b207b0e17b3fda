import { createHash } from 'node:crypto';

/** A short hash of a JSON value. Stored progress is found by these hashes, so this is part of the stored format. */
export function hashOf(value: unknown, digits = 16): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, digits);
}
