// The public API, `datax-ts/plugin`. What is here must keep working in every later release.
// Members that are marked internal are left out of the published types, and may change.

export { DataxError } from '../../errors.js';
export type { Json } from '../../json.js';
export type { Logger } from '../../log/logger.js';
export { Secrets } from '../../log/secrets.js';
export { BatchBuilder } from '../../record/batch-builder.js';
export type { Batch } from '../../record/batch.js';
export { chooseCast } from '../../record/casts.js';
export type { ColumnSettings } from '../../record/column-settings.js';
export type { Cell, Column, Schema } from '../../record/column.js';
export { BadValue, convertBatch, type ColumnRules, type Rejection, type Rule } from '../../record/convert.js';
export type { Row } from '../../record/row-packer.js';
export type { Ledger, LedgerChange, LedgerEntry } from '../../storage/ledger.js';
export type { ByteSink, Chunks, Entry, Storage, StorageDriver } from '../../storage/storage.js';
export type {
  Checkpoint,
  CheckpointSettings,
  CommitPolicy,
  LocalLedger,
  Place,
  Progress,
  WriterCheckpoints,
} from './checkpoints.js';
export { defineReader, defineWriter } from './contract.js';
export type {
  Delivery,
  JobFacts,
  PluginContext,
  Reader,
  Rows,
  Split,
  SplitNeeds,
  Writer,
  WriterTask,
} from './contract.js';
export { defineFormat, defineStorage, defineTransformer, type Transformer } from './extensions.js';
export type { Format, FormatParser } from './format.js';
export type { InferenceNeeds, WantedTypes } from './inference.js';
export type { TaskContext } from './task-context.js';
export { withinRoom } from '../../bytes/room.js';
export { toJsonList } from '../../record/values/arrays.js';
export { readDoubles } from '../../record/values/read-doubles.js';
export { messageOf } from '../../errors.js';
export { wholeMatch } from '../../java-pattern.js';
export { MAX_RECORD_BYTES } from '../../limits.js';
export type { ColumnType } from '../../record/column.js';
export { textRule } from '../../record/convert.js';
export { formatDecimal, parseDecimal } from '../../record/decimal.js';
export { exactJson, instantText, PLAIN_TYPES } from '../../record/plain-values.js';
export {
  DATE_LAYOUT,
  DATETIME_LAYOUTS,
  dates,
  floatsOf,
  plainNumbers,
  screened,
  screenOf,
  shortTexts,
  words,
  type Screen,
} from '../../record/screens.js';
export { formatDateTime, secondsOf } from '../../record/time/datetime-cell.js';
export { tokenTime } from './tokens.js';
export { convertOrReport } from './rejections.js';
export type { ClaimedFile, ClaimToken, FileQueue, Holder } from './source.js';
export type {
  ClaimContext,
  LeftFiles,
  OpenSplit,
  Source,
  SourceJob,
  SourcePolicy,
  SplitEnd,
  SplitOutcome,
  WaitingContext,
} from './source.js';
export { appendLines, endLastLine } from '../../storage/append-lines.js';
export { writeToStream } from '../../storage/write-to-stream.js';
export type * from './table-definition.js';
export type * from './mirror.js';
export type * from './related-tables.js';
