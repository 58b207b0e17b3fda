import type { Secrets } from '../log/secrets.js';
import type { OptionSchema } from '../loader/option-schema.js';
import type { Branch } from './tree.js';

/** The secrets, warnings and errors that validation has found in a job so far. */
export interface Findings {
  secrets: Secrets;
  warnings: string[];
  errors: string[];
}

/** Where a value stands in a job, and how strictly it is checked there. */
export interface ValueContext extends Findings {
  path: string;
  /** The value decides rows, values or places. */
  affectsResult: boolean;
  /** The value is a script, which has its own uses for `$`. */
  isCode: boolean;
  /** Collects the unknown keys, which can be checked only when the whole tree is known. */
  strays: StrayKey[];
}

/** A key that its object's schema does not know. `path`, `branch` and `schema` are those of the object. */
export interface StrayKey extends Pick<ValueContext, 'path' | 'affectsResult'> {
  key: string;
  branch: Branch;
  schema: OptionSchema;
}
