// The public API, `datax-ts/plugin`. What is here must keep working in every later release.
// Members that are marked internal are left out of the published types, and may change.

export { DataxError } from '../errors.js';
export type { Json } from '../json.js';
export type { Logger } from '../log/logger.js';
export { BatchBuilder } from '../record/batch-builder.js';
export type { Batch } from '../record/batch.js';
export { chooseCast } from '../record/casts.js';
export type { ColumnSettings } from '../record/column-settings.js';
export type { Cell, Column, Schema } from '../record/column.js';
export { BadValue, convertBatch, type ColumnRules, type Rejection, type Rule } from '../record/convert.js';
export type { Row } from '../record/row-packer.js';
export type { Ledger, LedgerChange, LedgerEntry } from '../storage/ledger.js';
export type { ByteSink, Chunks, Entry, Storage, StorageDriver } from '../storage/storage.js';
export type { CheckpointSettings, WriterCheckpoints } from './checkpoints.js';
export { defineReader, defineWriter } from './contract.js';
export type { PluginContext, Reader, Rows, Split, SplitNeeds, Writer, WriterTask } from './contract.js';
export { defineFormat, defineStorage, defineTransformer, type Transformer } from './extensions.js';
export type { Format, FormatParser } from './format.js';
export type { TaskContext } from './task-context.js';
