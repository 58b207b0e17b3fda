import type { Json } from '../json.js';

/** JSON Schema, as far as the config code reads it, with some keywords of our own. */
export interface OptionSchema {
  /** If a list starts with `string`, every plain value is taken as text. */
  type?: string | string[];
  properties?: Record<string, OptionSchema>;
  additionalProperties?: boolean | OptionSchema;
  items?: OptionSchema;
  required?: string[];
  enum?: Json[];
  minLength?: number;
  pattern?: string;
  default?: Json;
  description?: string;
  /** The first example puts the option into the `-r`/`-w` template. */
  examples?: Json[];
  /** The value is masked in all output. */
  secret?: boolean;
  /** A regular expression, in any case, for the keys of an object or of a URL's query whose values are masked. */
  secretKeys?: string;
  /** Whether an undefined or blank variable in the value fails the job. By default it does if the option is essential. */
  strictVariables?: boolean;
  /** The option does not decide which rows are written, so a run may be resumed with another value. */
  tuning?: boolean;
  /** A job that misspells or misplaces the option is refused. True by default, unless the option is `tuning` or `secret`. */
  essential?: boolean;
  /** Other tools' names for the option. A job that uses one of them instead is refused. */
  otherNames?: string[];
  /** The environment variable from which `datax copy` takes the value, if it is not given. */
  environment?: string;
  /** Its value may name a format plugin, or be a URL whose scheme is a storage plugin. */
  plugin?: string;
  /** Left unparsed, because a plugin's schema is applied to it later. */
  deferred?: boolean;
}
