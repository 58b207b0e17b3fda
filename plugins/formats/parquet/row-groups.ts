import type { ColumnChunk, CompressionCodec } from 'hyparquet';
import { MAGIC } from '../common/plain/constants.js';
import type { Leaf } from './fields.js';
import type { Footer } from './footer.js';

export interface Chunk {
  start: number;
  end: number;
  /** Its values, NULLs included. */
  count: number;
  codec?: CompressionCodec;
  isEncrypted: boolean;
}

export interface RowGroup {
  offset: number;
  rows: number;
  chunks: Chunk[];
}

/** The row groups that have rows, checked against each other and against the file's size. */
export function rowGroupsOf({ metadata, start: dataEnd }: Footer, leaves: Leaf[]): RowGroup[] {
  const groups: RowGroup[] = [];
  for (const { num_rows, columns } of metadata.row_groups) {
    const rows = Number(num_rows);
    if (rows === 0) continue;
    if (!(rows > 0 && Number.isSafeInteger(rows)) || columns.length !== leaves.length)
      throw new Error('a row group in its footer is damaged');
    const chunks = columns.map((column, index) => chunkOf(column, leaves[index], rows, dataEnd));
    const offset = chunks.reduce((least, { start }) => Math.min(least, start), dataEnd);
    if (offset <= (groups.at(-1)?.offset ?? 0)) throw new Error('its row groups are out of order');
    groups.push({ offset, rows, chunks });
  }
  // Early versions of the Rust writer leave the total at 0.
  if (![0, groups.reduce((sum, { rows }) => sum + rows, 0)].includes(Number(metadata.num_rows)))
    throw new Error('its row groups do not add up to the rows that its footer states');
  return groups;
}

function chunkOf(
  { meta_data: chunk, file_path, crypto_metadata }: ColumnChunk,
  leaf: Leaf,
  rows: number,
  dataEnd: number,
): Chunk {
  const { name, type } = leaf.element;
  if (file_path) throw new Error(`column "${name}" is kept in another file`);
  if (!chunk) throw new Error(`column "${name}" is encrypted or damaged`);
  // Some writers give 0 for a page that is not there.
  const start = Math.min(
    Number(chunk.dictionary_page_offset || Infinity),
    Number(chunk.data_page_offset || Infinity),
  );
  const end = start + Number(chunk.total_compressed_size);
  const count = Number(chunk.num_values);
  if (![start, end].every(Number.isInteger) || start < MAGIC.length || end < start || end > dataEnd)
    throw new Error(`column "${name}" lies outside the file`);
  if (chunk.type !== type || !(leaf.repetition === 0 ? count === rows : count >= rows))
    throw new Error(`column "${name}" does not agree with the rest of the footer`);
  return { start, end, count, codec: chunk.codec, isEncrypted: crypto_metadata !== undefined };
}
