import { BatchBuilder, defineReader } from 'datax-ts/plugin';
import { defineColumn, type ColumnOptions } from './columns.js';

interface Options {
  sliceRecordCount: number;
  column: ColumnOptions[];
}

export default defineReader<Options>(({ options, columnSettings }) => {
  const { sliceRecordCount } = options;
  const columns = options.column.map((column, index) => defineColumn(column, index, columnSettings));
  const schema = columns.map(({ column }) => column);
  return {
    check: () => [schema],
    splits: (channels) =>
      Array.from({ length: channels }, (_, index) => ({
        label: `stream ${index}`,
        estimatedRows: sliceRecordCount,
      })),
    *read(_, { checkpoint }) {
      for (let made = Number(checkpoint?.from ?? 0); made < sliceRecordCount;) {
        const builder = new BatchBuilder(schema);
        const end = Math.min(sliceRecordCount, made + (checkpoint?.maxRows ?? Infinity));
        for (; made < end && !builder.full; made++) {
          for (const { next } of columns) builder.addCell(next());
          builder.endRow();
        }
        yield builder.finish(made);
      }
    },
  };
});
