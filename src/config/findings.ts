import type { Secrets } from '../log/secrets.js';
import type { OptionSchema } from '../loader/option-schema.js';
import type { Branch } from './tree.js';

/** What validation has learnt of a job so far. */
export interface Findings {
  secrets: Secrets;
  warnings: string[];
  errors: string[];
}

/** Where in a job a value stands. */
export interface Place {
  path: string;
  /** The value decides rows, values or places. */
  decides: boolean;
  /** The value is a script, which has its own uses for `$`. */
  isCode: boolean;
  /** Gets the unknown keys, which can be judged only when the whole tree is known. */
  strays: StrayKey[];
}

/** A key that the schema of its object does not know, and the place and schema of that object. */
export interface StrayKey extends Pick<Place, 'path' | 'decides'> {
  key: string;
  branch: Branch;
  schema: OptionSchema;
}
