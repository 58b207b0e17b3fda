import type { Session } from './session.js';
import type { Syntax } from './syntax.js';

/** What a new session is for. */
export interface SessionSetup {
  /** A session for `hooks` runs `preSql` or `postSql`. It keeps the database's own settings, and commits each statement. */
  purpose: 'rows' | 'hooks';
  /** The job's `session` statements, to run once it is connected. */
  statements: string[];
}

/** What a reader and a writer must both know about one kind of database. */
export interface Dialect<S extends Session> {
  /** The plugins are named after it, as `NAMEreader` and `NAMEwriter`. */
  name: string;
  syntax: Syntax;
  /**
   * For each server in a `jdbcUrl`, the function that makes a session on it, which the kit then opens. Called before
   * anything connects. A `CONNECT` error passes over this URL for the next, and any other fails the job.
   */
  servers(url: string): ((setup: SessionSetup) => S)[];
  /**
   * Names a URL's server and database in the job's identity, with no secret. It may be left out for URLs like
   * `scheme://login@host/database?options`.
   */
  placeOf?: (url: string) => string;
  /** How many channels one thread can keep busy. More than 1 if the plugin mostly waits for the server. */
  channelsPerThread?: number;
  /** Set for an embedded database that two threads of a process must not both open. */
  staysOnThread?: boolean;
}
