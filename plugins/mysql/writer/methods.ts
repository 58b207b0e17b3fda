// Which of the ways to send many rows at once a table and a connection allow.

import type { Batch } from 'datax-ts/plugin';
import type { Connection } from '../connection.js';
import type { Load } from './load.js';
import { isGenuine } from './session.js';

/** From the fastest. `prepared` and `series` are short INSERTs, which are run in turn or travel together. */
export type Method = 'bulk' | 'LOAD DATA' | 'prepared' | 'series' | 'INSERT';

// MySQL converts a parameter by rules that have changed often. For these it is known to store what text would.
const FIRST_TESTED_VERSION = 80400;
const PARAMETER_TYPES =
  /^(tiny|small|medium|big)?int$|(char|text|binary|blob)$|^(decimal|float|double|date|datetime|timestamp|time|enum|set|json)$/;
// A prepared statement saves about this much, and costs a trip of its own.
const LONGEST_ROUND_TRIP_MS = 1;
// To a far server, fewer bytes go sooner as one INSERT than by a method that takes a further trip.
const BYTES_WORTH_A_TRIP = 1 << 16;

/** What the server or a proxy has turned down. */
const refused = new WeakMap<Connection, Method[]>();
/** The method that has last worked, and for which table. */
const proven = new WeakMap<Connection, { method: Method; table: Load['table'] }>();

export function chooseMethod(connection: Connection, load: Load, rows?: Batch): Method {
  if (!isUndoable(load, rows)) return 'INSERT';
  if (rows && connection.isFar && rows.byteSize() < BYTES_WORTH_A_TRIP) return 'INSERT';
  const allowed = {
    bulk: connection.takesBulk && load.strict,
    'LOAD DATA': whyNotLoadData(connection, load) === undefined,
    prepared: load.strict && suitsPrepared(connection, load),
    series: true,
  };
  const methods = Object.keys(allowed) as (keyof typeof allowed)[];
  return methods.find((method) => allowed[method] && !refused.get(connection)?.includes(method)) ?? 'INSERT';
}

/** Whether these rows, or else any, leave no trace when they are rolled back. */
export function isUndoable(load: Load, rows?: Batch): boolean {
  return !load.table.hasTriggers && !load.numbersRows && !(rows && asksForNumbers(load, rows));
}

export function giveUp(connection: Connection, { log }: Load, method: Method, reason: string): void {
  log.info(`Switching from the ${method} method of writing: ${reason}`);
  refused.set(connection, [...(refused.get(connection) ?? []), method]);
}

export function noteSuccess(connection: Connection, { table }: Load, method: Method): void {
  proven.set(connection, { method, table });
}

export function isProven(connection: Connection, { table }: Load, method: Method): boolean {
  const last = proven.get(connection);
  return last?.method === method && last.table === table;
}

export function describeMethod(connection: Connection, load: Load): string {
  if (!load.table.transactional) return 'one INSERT for each row, since it is a view or has no transactions';
  const method = chooseMethod(connection, load);
  if (method === 'bulk') return 'bulk statements';
  if (method === 'LOAD DATA') return 'LOAD DATA LOCAL';
  return `${method === 'prepared' ? 'prepared ' : ''}multi-row INSERT, since ${whyNotLoadData(connection, load) ?? 'LOAD DATA has failed'}`;
}

function suitsPrepared({ endpoint, facts, roundTripMs }: Connection, { columns, parameters }: Load): boolean {
  return (
    (endpoint.usePrepared ?? roundTripMs < LONGEST_ROUND_TRIP_MS) &&
    !facts.isMariaDb &&
    facts.version >= FIRST_TESTED_VERSION &&
    parameters.isTyped &&
    columns.every(({ target }) => PARAMETER_TYPES.test(target.nativeType))
  );
}

function whyNotLoadData(connection: Connection, load: Load): string | undefined {
  if (!load.statements.load) return 'it cannot update rows';
  if (!connection.endpoint.allowLoadData) return 'jdbcUrl forbids LOAD DATA LOCAL';
  if (!connection.facts.localInfile) return 'local_infile is off on the server';
  if (!isGenuine(connection)) return 'the server is not known to be MySQL or MariaDB';
  if (!load.strict) return 'strict is false';
  // LOAD DATA LOCAL would run them with errors turned into warnings.
  if (load.table.hasTriggers) return 'the table has triggers';
  return load.numbersRows ? 'LOAD DATA would leave gaps in the AUTO_INCREMENT column' : undefined;
}

/** NULL has the server number a row. The other methods reserve more numbers than they use, which leaves gaps. */
function asksForNumbers({ columns }: Load, { offsets, rowCount, schema }: Batch): boolean {
  const id = columns.find(({ target }) => target.autoIncrement);
  for (let row = 0; id && row < rowCount; row++)
    if (offsets[(row * schema.length + id.index) * 2] < 0) return true;
  return false;
}
