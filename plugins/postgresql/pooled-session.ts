import { DataxError } from 'datax-ts/plugin';
import { abbreviate } from 'datax-ts/sql';
import { syntax } from './syntax.js';

const OWN_SESSION = 'If the pooler leaves each client its own session, add poolMode=session to jdbcUrl';

// These patterns match a statement's words in lower case, with one space between them.
const SETTING = /^(set (?!local |transaction |constraints )|reset (?!all$))/;
const SETTING_CALL = /^select (pg_catalog \. )?(set_config|pg_try_advisory_lock_shared) \((?!.* from )/;
const LASTING =
  /^(create (or replace )?((local|global) )?temp(orary)? (?!.* on commit drop)|(prepare|listen|load|discard) |reset all$|declare .* with hold )|\bpg_(try_)?advisory_lock \(/;
const OUTSIDE_TRANSACTIONS = /^(vacuum\b|(create|drop|reindex|alter) .*\bconcurrently\b)/;
const CHOOSES_SCHEMA = /^(set|select .*set_config) .*search_path|^set (session )?schema /;
// The table through which the writer upserts.
const STAGE = /^create table if not exists pg_temp \. datax_/;
const OPENING = /^(begin|start|set transaction)\b/;
const ENDING = /^(commit|end|abort|rollback)\b(?!.* (to|chain)\b)/;

interface Statement {
  sql: string;
  words: string;
}

/**
 * Stands in for a session behind a pooler such as PgBouncer, which gives each transaction to any server connection
 * and lends that to others afterwards. Settings are kept here, and made anew for the length of each transaction.
 */
export class PooledSession {
  private readonly settings = new Set<string>();
  private choosesSchema = false;

  /** Takes on a statement of the job's `session`, or one like it, for all later transactions. */
  adopt(sql: string): void {
    for (const statement of statementsOf(sql)) {
      const local = asLocal(statement);
      if (local === undefined)
        refuse(
          `"${abbreviate(statement.sql)}" in session would not reach the job's transactions. Only settings do`,
        );
      this.settings.delete(local);
      this.settings.add(local);
      this.choosesSchema ||= CHOOSES_SCHEMA.test(statement.words);
    }
  }

  /** Keeps the search path that the server gives this account, whatever other clients leave behind. */
  pinSearchPath({ current, initial }: { current: string; initial: string }): void {
    if (this.choosesSchema) return;
    if (current !== initial)
      refuse(
        `its search_path is ${current}, not the account's own, and may have been left by another client. Name the job's schema with currentSchema in jdbcUrl`,
      );
    this.settings.add('SET LOCAL search_path TO DEFAULT');
  }

  /** Fails if a hook needs a session that lasts. */
  check(hook: string[]): void {
    let { choosesSchema } = this;
    for (const statement of hook.flatMap(statementsOf)) {
      choosesSchema ||= CHOOSES_SCHEMA.test(statement.words);
      const shown = `"${abbreviate(statement.sql)}"`;
      if (LASTING.test(statement.words))
        refuse(`${shown} would act on a session that other clients use next`);
      if (OUTSIDE_TRANSACTIONS.test(statement.words) && choosesSchema && !namesSchema(statement.sql))
        refuse(
          `${shown} runs outside a transaction, where the job's schema is not set. Name the schema in it`,
        );
    }
  }

  /** Whether this is one statement, which finds the job's tables without the job's settings. */
  mayRunAlone(sql: string): boolean {
    return statementsOf(sql).length === 1 && (!this.choosesSchema || namesSchema(sql));
  }

  /** The SQL with the settings at the start of each of its transactions. Those that it makes itself are kept. */
  localize(sql: string, isIdle: boolean): string {
    const statements = statementsOf(sql);
    const parts: string[] = [];
    let isDue = isIdle;
    for (const [index, statement] of statements.entries()) {
      const { words } = statement;
      // No query may come before the isolation level or the snapshot is chosen.
      if (isDue && !ENDING.test(words) && !opensTransaction(statements.slice(index))) {
        parts.push(...this.settings);
        isDue = false;
      }
      const local = asLocal(statement);
      if (local !== undefined) this.adopt(statement.sql);
      parts.push(local ?? statement.sql + (STAGE.test(words) ? ' ON COMMIT DROP' : ''));
      isDue ||= ENDING.test(words);
    }
    // A transaction that is left open needs them for what follows.
    if (isDue && !ENDING.test(statements.at(-1)?.words ?? 'end')) parts.push(...this.settings);
    return parts.join(';\n');
  }
}

function refuse(problem: string): never {
  throw new DataxError('CONFIG', `the server is behind a connection pooler, so ${problem}. ${OWN_SESSION}`);
}

function namesSchema(sql: string): boolean {
  return syntax.tokensOf(sql).some(({ text }) => text === '.');
}

/** Whether BEGIN or SET TRANSACTION comes before anything but a SET LOCAL. */
function opensTransaction(statements: Statement[]): boolean {
  return OPENING.test(statements.find(({ words }) => !words.startsWith('set local '))?.words ?? '');
}

/** The form that lasts for one transaction, if the statement makes a setting for the session. */
function asLocal({ sql, words }: Statement): string | undefined {
  if (SETTING_CALL.test(words) && !/, true \)$/.test(words))
    return sql
      .replace(/,\s*(false|'f(alse)?')\s*\)/gi, ', true)')
      .replace('pg_try_advisory_lock_shared', 'pg_try_advisory_xact_lock_shared');
  if (!SETTING.test(words)) return undefined;
  return sql
    .replace(/^reset\s+(.*)/is, 'SET $1 TO DEFAULT')
    .replace(/^set\s+(session\s+(?!authorization))?/i, 'SET LOCAL ')
    .replace(/^SET LOCAL characteristics\s+as/i, 'SET')
    .replace(/^SET LOCAL default_(?=transaction_)/i, 'SET LOCAL ');
}

function statementsOf(sql: string): Statement[] {
  return syntax.statementsOf(sql).map((tokens) => {
    const last = tokens[tokens.length - 1];
    return {
      sql: sql.slice(tokens[0].index, last.index + last.text.length),
      words: tokens.map(({ text }) => text.toLowerCase()).join(' '),
    };
  });
}
