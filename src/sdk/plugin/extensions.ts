// The kinds of plugin that serve a reader or writer, or stand between them.

import type { Batch } from '../../record/batch.js';
import type { Cell, Schema } from '../../record/column.js';
import type { ReportDirty, Row } from '../../record/row-packer.js';
import type { StorageDriver } from '../../storage/storage.js';
import type { Awaitable, PluginContext } from './contract.js';
import type { Format } from './format.js';

/** It has either `row` or `batch`. */
export interface Transformer {
  /**
   * The columns that it makes of these, or undefined if only the rows can tell. Without it they stay the same. It
   * is asked once for each schema, before any of its rows.
   */
  columns?(input: Schema): Schema | undefined;
  /** Returns the new row, or null to drop it. Throwing `BadValue` makes it dirty. */
  row?(cells: Cell[], input: Schema): Row | null;
  /** The fast form. Rows that are neither returned nor reported count as filtered. */
  batch?(batch: Batch, dirty: ReportDirty): Batch;
  /** Runs last on every thread, whatever happened. */
  destroy?(): Awaitable<void>;
}

type Factory<Context, Plugin> = (context: Context) => Awaitable<Plugin>;
/** `address` is the URL without its path. */
type StorageContext<Options> = PluginContext<Options> & { readonly address: string };

export function defineTransformer<Options>(
  create: Factory<PluginContext<Options>, Transformer>,
): Factory<PluginContext<Options>, Transformer> {
  return create;
}

export function defineFormat<Options>(
  create: Factory<PluginContext<Options>, Format>,
): Factory<PluginContext<Options>, Format> {
  return create;
}

export function defineStorage<Options>(
  create: Factory<StorageContext<Options>, StorageDriver>,
): Factory<StorageContext<Options>, StorageDriver> {
  return create;
}
