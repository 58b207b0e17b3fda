import type { Rejection } from 'datax-ts/plugin';
import {
  formatOffset,
  Isolation,
  policyOf,
  type Loader,
  type Pairing,
  type WriterContext,
  type WriterOptions,
} from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { sessionZone } from '../session-zone.js';
import { quoteText } from '../syntax.js';
import { BatchSender } from './batch-sender.js';
import { columnRules } from './column-rules.js';
import type { Sender } from './load.js';
import { describeMethod } from './methods.js';
import { Parameters } from './parameters.js';
import { RowPlan, type Run } from './row-plan.js';
import { RowSender } from './row-sender.js';
import { buildStatements } from './statements.js';
import type { TargetTable } from './target-table.js';
import { isStoredText } from './text-rules.js';

export interface Options extends WriterOptions {
  strict: boolean;
}

export function createLoader(
  context: WriterContext<Options>,
  first: Connection,
  { table, schema, targets, key }: Pairing<TargetTable>,
): Loader<Connection> {
  const { options, columnSettings, log } = context;
  const { strict, emptyAsNull } = options;
  const { sqlMode, isMariaDb } = first.facts;
  const refusesZeroDates = strict && sqlMode.includes('NO_ZERO_DATE');
  const settings = { strict, emptyAsNull, refusesZeroDates, isMariaDb, columnSettings };
  const plan = new RowPlan(
    targets.map((target, index) => (isStoredText(schema[index]) ? { ...target, type: 'bytes' } : target)),
    targets.map((target, index) =>
      target.generated
        ? { rules: [] }
        : columnRules(schema[index], target, policyOf(target, key, context), settings),
    ),
  );
  const { mode } = context;
  const statements = buildStatements(table, plan.columns, key, mode.verb, first.facts);
  const parameters = new Parameters(plan.columns);
  const load = {
    table,
    columns: plan.columns,
    key,
    statements,
    parameters,
    mode,
    strict,
    log,
    rounds: options.round,
    isolation: new Isolation(),
  };

  return {
    method: describeMethod(first, load),
    async probe(connection) {
      const { refusal } = await connection.send(Buffer.from(statements.probe));
      if (refusal) throw refusal;
    },
    async send(connection, batch, isFirst) {
      const zone = plan.hasInstants ? await sessionZone(connection) : undefined;
      const rejected = new Map<number, Rejection>();
      const runs = plan.convert(batch, zone?.fixedOffset === 0 ? undefined : zone?.offsetAt, rejected);
      const sender = table.transactional
        ? new BatchSender(connection, load, !isFirst)
        : new RowSender(connection, load);
      for (const run of runs) await sendRun(connection, sender, run, rejected);
      return { rejected, dropped: sender.dropped };
    },
  };
}

async function sendRun(
  connection: Connection,
  sender: Sender,
  run: Run,
  rejected: Map<number, Rejection>,
): Promise<void> {
  const { pinnedOffset } = run;
  if (pinnedOffset !== undefined) await connection.query(`SET time_zone = '${formatOffset(pinnedOffset)}'`);
  await sender.send(run.batch, (row, rejection) => rejected.set(run.sourceRow(row), rejection));
  if (pinnedOffset !== undefined)
    await connection.query(`SET time_zone = ${quoteText(connection.facts.timeZone)}`);
}
