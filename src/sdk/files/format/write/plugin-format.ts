import { BadValue, DataxError, type Format } from '../../../plugin/index.js';
import type { OutputFormat, RowEncoder } from './format.js';
import type { WriteContext } from './options.js';

/** Writes files with a format plugin, which gets each cell as its type's own text. */
export function pluginFormat({ options }: WriteContext, format: Format): OutputFormat {
  const encodeRow = format.encode?.bind(format);
  if (!encodeRow)
    throw new DataxError('CONFIG', `the format ${options.fileFormat} cannot be written: it has no "encode"`);
  const encoder: RowEncoder = {
    encode(batch, refuse) {
      const records: Buffer[] = [];
      for (let row = 0; row < batch.rowCount; row++) {
        try {
          records.push(Buffer.from(encodeRow(batch.row(row), batch.schema)));
        } catch (error) {
          if (!(error instanceof BadValue)) throw error;
          refuse(row, -1, error.message);
        }
      }
      return Buffer.concat(records);
    },
  };
  return { head: Buffer.from(format.head ?? ''), check() {}, rulesFor: () => [], encoder: () => encoder };
}
