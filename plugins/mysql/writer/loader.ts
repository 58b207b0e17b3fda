import type { Rejection } from 'datax-ts/plugin';
import {
  BinaryParameters,
  formatOffset,
  Isolation,
  type Loader,
  type Pairing,
  type WriterContext,
  type WriterOptions,
} from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { sessionZone, type SessionZone } from '../session-zone.js';
import { quoteText } from '../syntax.js';
import { BatchSender } from './batch-sender.js';
import { columnRules } from './column-rules.js';
import { sendAhead } from './flight.js';
import type { Sender } from './load.js';
import { describeMethod } from './methods.js';
import { RowPlan, type Run } from './row-plan.js';
import { RowSender } from './row-sender.js';
import { buildStatements } from './statements.js';
import type { TargetTable, WrittenColumn } from './target-table.js';
import { isStoredText } from './text-rules.js';

export interface Options extends WriterOptions {
  strict: boolean;
}

export function createLoader(
  context: WriterContext<Options>,
  first: Connection,
  { table, schema, targets, policies, written, key, numbersRows }: Pairing<TargetTable>,
): Loader<Connection> {
  const { options, log } = context;
  const { strict } = options;
  const { sqlMode, isMariaDb } = first.facts;
  const refusesZeroDates = strict && sqlMode.includes('NO_ZERO_DATE');
  const settings = { strict, refusesZeroDates, isMariaDb };
  const plan = new RowPlan(
    targets.map((target, index) => (isStoredText(schema[index]) ? { ...target, type: 'bytes' } : target)),
    written,
    targets.map((target, index) =>
      target.generated ? { rules: [] } : columnRules(schema[index], target, policies[index], settings),
    ),
  );
  const { mode } = context;
  const statements = buildStatements(table, plan.columns, key, mode.verb, first.facts);
  const parameters = new BinaryParameters(plan.columns, plan.columns.map(parameterType));
  const load = {
    table,
    columns: plan.columns,
    key,
    statements,
    parameters,
    numbersRows,
    mode,
    strict,
    log,
    rounds: options.round,
    isolation: new Isolation(),
  };
  let zone: SessionZone | undefined;

  return {
    method: describeMethod(first, load),
    async probe(connection) {
      const { refusal } = await connection.send(Buffer.from(statements.probe));
      if (refusal) throw refusal;
    },
    async send(connection, batch, isFirst) {
      if (plan.hasInstants) zone = await sessionZone(connection);
      const rejected = new Map<number, Rejection>();
      const runs = plan.convert(batch, zone?.offsetAt, rejected);
      const sender = table.transactional
        ? new BatchSender(connection, load, !isFirst)
        : new RowSender(connection, load);
      for (const run of runs) await sendRun(connection, sender, run, rejected);
      return { rejected, dropped: sender.dropped };
    },
    sendAhead(connection, batch, _, slot) {
      if (!table.transactional || (plan.hasInstants && !zone)) return undefined;
      const rejected = new Map<number, Rejection>();
      const [run, ...others] = plan.convert(batch, zone?.offsetAt, rejected);
      const isPlain = rejected.size === 0 && others.length === 0 && run.pinnedOffset === undefined;
      return isPlain ? sendAhead(connection, load, run.batch, slot) : undefined;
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

function parameterType({
  binary,
  target: { type, nativeType },
}: WrittenColumn): 'bytes' | 'integer' | 'date' | 'datetime' | 'text' {
  if (binary) return 'bytes';
  if (type === 'long' && nativeType !== 'year') return 'integer';
  if (nativeType === 'date') return 'date';
  return nativeType === 'datetime' || nativeType === 'timestamp' ? 'datetime' : 'text';
}
