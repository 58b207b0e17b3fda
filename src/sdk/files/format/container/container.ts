// A container is a binary file with its own columns, blocks and compression: Parquet, Avro or SequenceFile.

import type { Batch, Rejection, Schema } from '../../../plugin/index.js';
import type { RangedFile } from '../file-bytes.js';
import type { ReadContext } from '../read/options.js';

export type ContainerFile = RangedFile;

/** Consecutive rows of one block. Reading can start again at any block. */
export interface BlockRows {
  /** Where the block starts in the file. Each batch of one block has the same. */
  offset: number;
  /** Where it ends, unless `blocks` tells. */
  end?: number;
  /** The caller releases it. It has the container's schema. Columns that were not wanted may be NULL. */
  batch: Batch;
  /** Rows of the batch with a value that no cell can hold exactly. */
  rejected?: Map<number, Rejection>;
}

export interface Container {
  schema: Schema;
  /** Each block in order, if they are known without reading them. The file is divided among channels by these. */
  blocks?: { offset: number; rows: number }[];
  /** The rows of the blocks that start from `start` up to `end`. 0 stands for the first block. */
  read(start: number, end: number, wanted: ReadonlySet<number>): AsyncIterable<BlockRows>;
}

/** Reads the header or footer of a file that is not empty. Damage is a `DataxError` that names the file. */
export type OpenContainer = (file: ContainerFile, context: ReadContext) => Promise<Container>;
