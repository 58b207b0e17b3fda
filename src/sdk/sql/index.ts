// The public API, `datax-ts/sql`.

export { TOP_BITS, viewOf, zeroBytes } from '../../bytes/words.js';
export { groupBy } from '../../group-by.js';
export type { PlacedRows } from '../../kernel/kernel.js';
export { outputOf } from '../../kernel/output-buffer.js';
export {
  AS_BYTES,
  AS_DATE,
  AS_DATETIME,
  AS_INTEGER,
  AS_TEXT,
  DECLINED,
  OUTPUT_FULL,
} from '../../kernel/wasm/codes.js';
export { CELL_BYTES, Workspace } from '../../kernel/workspace.js';
export { plainScale, roundDecimal, SURE_DIGITS } from '../../record/decimal.js';
export { findEncoding } from '../../record/encoding.js';
export { markedUtc, withSeconds } from '../../record/time/datetime-cell.js';
export {
  findTimeZone,
  firstInstant,
  formatOffset,
  isRepeated,
  parseOffset,
  type TimeZone,
  type ZoneRules,
} from '../../record/time/time-zone.js';
export { formatFloat32, formatFloat64 } from '../../record/values/float.js';
export {
  losesDigits,
  mayHaveMoreDecimals,
  refuseRounding,
  type Refuse,
  type Test,
} from '../../record/values/rounding.js';
export { replaceZeroDate } from '../../record/values/zero-date.js';
export { refuseUrl, type Login } from './jdbc-url.js';
export { HIDDEN_VIEW, tablesBehind, tablesNamedIn, type Found } from './named-tables.js';
export {
  cannotConnect,
  connectionLost,
  explainingDamage,
  mayPass,
  recordTooLarge,
} from './network/errors.js';
export { Framer, reusingSocket } from './network/framer.js';
export { NetworkSession } from './network/network-session.js';
export { probeZone } from './network/probe-zone.js';
export type { NetworkDriver, Protocol, RowReceiver, Timeouts } from './network/protocol.js';
export { malformed, RowDecoder, RowStream } from './network/row-stream.js';
export { parseServerUrl, type ServerAddress } from './network/server-url.js';
export type { Clock, Cursor, SnapshotDialect, TransactionsDialect } from './reader/dialect.js';
export { secondsOfMark } from './reader/incremental/marks.js';
export { pause } from './reader/incremental/open-transactions.js';
export { IDENTITY_COLUMN } from './reader/incremental/ties.js';
export { sampledBoundaries } from './reader/key-ranges.js';
export { sampleShare } from './reader/key-splits.js';
export type { ReaderOptions } from './reader/options.js';
export type { KeyType, SourceTable } from './reader/source-table.js';
export type { QuerySplit } from './reader/splits.js';
export { createSqlReader } from './reader/sql-reader.js';
export { TableQuery } from './reader/table-query.js';
export { notAQuery, StatementError, unlessRefused, type Row, type Session } from './session.js';
export { abbreviate, outermost, Syntax, type TableName, type Token } from './syntax.js';
export {
  CHANGES_VALUES,
  CHOOSES_SERVER,
  CONCERNS_SECURITY,
  OFF,
  percentDecode,
  refuseOption,
  UrlOptions,
  type Unsupported,
} from './url-options.js';
export { integerDigits, signedBits } from './writer/create-table.js';
export type { Loader, NewType, Pairing } from './writer/dialect.js';
export { Isolation, writeIsolating, type Refusal, type Sifted } from './writer/isolate.js';
export { onConflictUpdate, type LedgerSql } from './writer/ledger-sql.js';
export {
  withWriteMode,
  type Verb,
  type WriteMode,
  type WriterContext,
  type WriterOptions,
} from './writer/options.js';
export { namesOf, needsGuard, otherRowReason, type RowKey } from './writer/row-key.js';
export { createSqlWriter } from './writer/sql-writer.js';
export { encodeLines, putColumns } from './writer/tab-lines.js';
export {
  numbersRows,
  writtenColumns,
  type TargetColumn,
  type TargetTable,
  type WrittenColumn,
} from './writer/target-table.js';
export type { TaskTarget } from './writer/targets.js';
export {
  bitsOf,
  castRules,
  cutSpaces,
  emptyRules,
  isNumeric,
  isPadded,
  policyOf,
  refuseFinerSeconds,
  refuseNegativeZero,
  refuseRepeatedKeys,
  zeroDateRule,
  type Policy,
} from './writer/value-rules.js';
