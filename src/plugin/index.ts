// The public API, `datax-ts/plugin`. What is here must keep working in every later release.

export { DataxError } from '../errors.js';
export type { Json } from '../json.js';
export type { Batch, Origin } from '../record/batch.js';
export { BatchBuilder } from '../record/batch-builder.js';
export { chooseCast } from '../record/casts.js';
export type { Cell, Column, ColumnType, Schema, Temporal } from '../record/column.js';
export type { ColumnSettings } from '../record/column-settings.js';
export { BadValue, convertBatch } from '../record/convert.js';
export type { ColumnRules, Rejection, Rule } from '../record/convert.js';
export type { Row, Value } from '../record/row-packer.js';
export type { ByteSink, Chunks, Entry, Storage } from '../storage/storage.js';
export type { CheckpointSettings, Place, Progress, WriterCheckpoints } from './checkpoints.js';
export type { Ledger, LedgerChange, LedgerEntry } from '../storage/ledger.js';
export { defineReader, defineWriter } from './contract.js';
export type {
  PluginContext,
  ReadBack,
  Reader,
  ReadNeeds,
  Rows,
  Split,
  SplitNeeds,
  Writer,
  WriterTask,
} from './contract.js';
export type { Logger } from '../log/logger.js';
export type { TaskContext } from './task-context.js';
export { defineFormat, defineStorage, defineTransformer } from './extensions.js';
export type { Transformer } from './extensions.js';
export type { StorageDriver } from '../storage/storage.js';
export type { Format, FormatParser } from './format.js';
