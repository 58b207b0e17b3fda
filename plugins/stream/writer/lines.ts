import {
  BadValue,
  chooseCast,
  convertOrReport,
  withinRoom,
  type Batch,
  type ColumnRules,
  type ColumnSettings,
  type Rule,
  type Schema,
  type TaskContext,
} from 'datax-ts/plugin';

const NULL = Buffer.from('null');
const NEWLINE = 0x0a;

/** Turns batches into delimited lines. */
export class LineFormatter {
  private readonly delimiter: Buffer;
  private readonly rulesBySchema = new WeakMap<Schema, ColumnRules[]>();

  constructor(
    delimiter: string,
    private readonly settings: ColumnSettings,
  ) {
    this.delimiter = Buffer.from(delimiter);
  }

  format(source: Batch, task: TaskContext): Buffer {
    const batch = convertOrReport(source, source.schema, this.rulesFor(source.schema), task);

    const { bytes, offsets, rowCount } = batch;
    const { delimiter } = this;
    const width = batch.schema.length;
    const lines = Buffer.allocUnsafe(
      batch.byteSize() + rowCount * width * (NULL.length + delimiter.length + 1),
    );
    let length = 0;
    for (let row = 0, at = 0; row < rowCount; row++) {
      for (let column = 0; column < width; column++, at += 2) {
        if (column > 0) for (let i = 0; i < delimiter.length; i++) lines[length++] = delimiter[i];
        if (offsets[at] < 0) length += NULL.copy(lines, length);
        else for (let i = offsets[at], end = offsets[at + 1]; i < end; i++) lines[length++] = bytes[i];
      }
      lines[length++] = NEWLINE;
    }
    return lines.subarray(0, withinRoom(lines, length));
  }

  private rulesFor(schema: Schema): ColumnRules[] {
    let rules = this.rulesBySchema.get(schema);
    rules ??= schema.map((column) => {
      const cast = chooseCast(column, { name: column.name, type: 'string' }, this.settings);
      return { rules: column.type === 'bytes' ? cast.map(orHex) : cast };
    });
    this.rulesBySchema.set(schema, rules);
    return rules;
  }
}

/** Bytes that are no text are shown in hex, where DataX prints replacement characters. */
function orHex(decode: Rule): Rule {
  return (bytes, start, end, row) => {
    try {
      return decode(bytes, start, end, row);
    } catch (error) {
      if (error instanceof BadValue) return `0x${bytes.toString('hex', start, end)}`;
      throw error;
    }
  };
}
