import {
  DataxError,
  messageOf,
  type CheckpointSettings,
  type WriterCheckpoints,
} from '../../plugin/index.js';
import { AT_LEAST_ONCE } from '../progress-table.js';
import type { Session } from '../session.js';
import type { WriteDialect } from './dialect.js';
import type { WriterOptions } from './options.js';
import { SqlLedger } from './sql-ledger.js';
import type { Target } from './target.js';
import type { Targets, TaskTarget } from './targets.js';

export interface SqlCheckpoints<S extends Session> extends WriterCheckpoints<TaskTarget> {
  ledger?(target?: TaskTarget): SqlLedger<S>;
}

/** Puts a SQL writer's tables under checkpoints, or says why they cannot be. */
export function sqlCheckpoints<S extends Session>(
  settings: CheckpointSettings,
  options: WriterOptions,
  dialect: WriteDialect<S>,
  targets: Targets<S>,
): SqlCheckpoints<S> {
  const refuse = (problem: string): never => {
    throw new DataxError('CONFIG', problem);
  };
  if (!settings.run && options.preSql.length > 0)
    refuse(
      'preSql cannot be used with a spool or a topic: it would run again each time, and could wipe rows that are not read again. Run it once by hand',
    );
  if (!settings.run && (targets.sharded || targets.routesTables))
    refuse(
      'a spool is written to one table, and so is a topic. Give each table a job with its own folder or topic',
    );
  if (settings.run?.isIncremental && targets.sharded)
    refuse(
      'an incremental job cannot write to a list of tables, since its tasks do not pair with them. Use @table, or a job for each',
    );
  if (settings.exact && new Set(options.connection.map(({ jdbcUrl }) => jdbcUrl)).size > 1)
    refuse(
      `the tables are in several databases, whose rows cannot commit together with one position. ${AT_LEAST_ONCE}`,
    );
  const { ledger: ledgerSql, loads } = dialect;
  if (settings.exact && !ledgerSql && !loads?.tokens)
    refuse(`${dialect.name}writer cannot commit rows together with a position. ${AT_LEAST_ONCE}`);
  targets.useCheckpoints(settings);

  const hasPostSql = options.postSql.length > 0;
  if (!settings.exact || !ledgerSql)
    return {
      hasPostSql,
      commit: loads?.commit,
      hasArrived: settings.exact ? asksTokens(targets) : undefined,
    };
  const ledgers = new Map<number | undefined, SqlLedger<S>>();
  const chosen = (): Promise<Target<S>> => targets.choose().then(() => targets.get(targets.keys[0]));
  return {
    hasPostSql,
    maxChannels: dialect.hasOneWriter ? 1 : undefined,
    ledger(target) {
      const host = target?.[0][1] ?? targets.keys.at(0)?.[1];
      const find = host === undefined ? chosen : (): Target<S> => targets.get([0, host]);
      const ledger = ledgers.get(host) ?? new SqlLedger(find, ledgerSql, dialect.syntax, settings);
      ledgers.set(host, ledger);
      return ledger;
    },
  };
}

function asksTokens<S extends Session>(targets: Targets<S>): SqlCheckpoints<S>['hasArrived'] {
  const tokens = targets.dialect.loads?.tokens;
  if (!tokens) return undefined;
  return (token, [key, , , run = '']) => {
    const target = targets.get(key);
    target.run = run;
    return target.inspect((session) =>
      tokens.hasArrived(session, target.name, token, target.tokenScope ?? ''),
    );
  };
}

/** What stays takes only room, so a failure is only logged. */
export async function clearTokens<S extends Session>(
  targets: Targets<S>,
  run: string,
  hasEnded: boolean,
): Promise<void> {
  const tokens = targets.dialect.loads?.tokens;
  for (const target of targets.chosen) {
    target.run = run;
    const { name, tokenScope, context } = target;
    if (!tokens?.clear || tokenScope === undefined) return;
    await target
      .inspect(async (session) => tokens.clear?.(session, name, tokenScope, hasEnded))
      .catch((error: unknown) => context.log.warn(`Earlier loads could not be cleared: ${messageOf(error)}`));
  }
}
