import { uniqueNames } from '../../../../record/column.js';
import { formatDecimal, parseDecimal, plainScale } from '../../../../record/decimal.js';
import { markedUtc } from '../../../../record/time/datetime-cell.js';
import type { Batch, Column, Rule, Schema } from '../../../plugin/index.js';
import { OutputBuffer } from '../../../../kernel/output-buffer.js';
import { LITERAL } from '../../../../kernel/wasm/codes.js';
import { Workspace } from '../../../../kernel/workspace.js';
import { BACKSLASH } from '../text/bytes.js';
import { checkHeaderWidth, textRules, toBase64, type OutputFormat, type RowEncoder } from './format.js';
import { listedNames, type WriteContext } from './options.js';

const JSON_NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);
const LONGEST_ESCAPE = '\\u0000'.length;

/** JSON has no NaN or Infinity, so those become strings. */
const toJsonNumber: Rule = (bytes, start, end) => {
  if (plainScale(bytes, start, end) >= 0) return undefined;
  const text = bytes.toString('latin1', start, end);
  if (JSON_NUMBER.test(text)) return undefined;
  return /^(NaN|-?Infinity)$/.test(text) ? `"${text}"` : formatDecimal(parseDecimal(text));
};

const toIsoInstant: Rule = (bytes, start, end) => {
  const text = markedUtc(bytes, start, end);
  return text.endsWith('Z') ? text.replace(' ', 'T') : undefined;
};

export class JsonlFormat implements OutputFormat {
  constructor(private readonly context: WriteContext) {}

  check(schema: Schema): void {
    checkHeaderWidth(listedNames(this.context.options), schema);
  }

  rulesFor(column: Column): Rule[] {
    const { dateFormat, format } = this.context.options;
    if (column.type === 'bytes') return [toBase64];
    if (column.type === 'double') return [toJsonNumber];
    if (column.temporal === 'instant' && (dateFormat ?? format) === undefined) return [toIsoInstant];
    return textRules(column, this.context);
  }

  encoder(): RowEncoder {
    const { lineDelimiter } = this.context.options;
    const header = listedNames(this.context.options);
    const output = new OutputBuffer();
    const lineEnd = Buffer.from(`}${lineDelimiter}`);
    return {
      encode(batch) {
        const names = uniqueNames(header ?? batch.schema.map(({ name }) => name));
        const keys = names.map((name, column) =>
          Buffer.from(`${column ? ',' : '{'}${JSON.stringify(name)}:`),
        );
        return encodeObjects(batch, keys, lineEnd, output);
      },
    };
  }
}

function encodeObjects(batch: Batch, keys: Buffer[], lineEnd: Buffer, output: OutputBuffer): Buffer {
  const { rowCount, schema } = batch;
  const workspace = Workspace.open();
  const columns = workspace.putNumbers(
    schema.flatMap(({ type }, column) => [
      workspace.putToken(keys[column]),
      type === 'long' || type === 'double' || type === 'bool' ? LITERAL : 0,
    ]),
  );
  const escapes = workspace.putNumbers(ESCAPES.map((escape) => workspace.putToken(escape)));
  const ending = workspace.putToken(lineEnd);
  const { rows, size } = workspace.putBatch(batch);
  const perRow = keys.reduce((sum, key) => sum + key.length + 'null'.length, lineEnd.length);
  const lines = workspace.encode(size * LONGEST_ESCAPE + rowCount * perRow, (kernel, to) =>
    kernel.encodeJsonLines(...rows, ...to, columns, ending, escapes),
  ) as Buffer;
  return output.take(workspace, lines);
}
