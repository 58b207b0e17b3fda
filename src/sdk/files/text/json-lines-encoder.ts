import { OutputBuffer } from '../../../kernel/output-buffer.js';
import { JSON_TEXT, LITERAL } from '../../../kernel/wasm/codes.js';
import { Workspace } from '../../../kernel/workspace.js';
import { uniqueNames } from '../../../record/column.js';
import type { RowEncoder } from '../../plugin/format.js';
import type { Batch } from '../../plugin/index.js';
import { BACKSLASH } from './dialect.js';

const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, byte) =>
  Buffer.from(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);
const LONGEST_ESCAPE = '\\u0000'.length;

/** Writes each row as a JSON object, in the WebAssembly kernel. Numbers, booleans and arrays must be JSON text already. */
export class JsonLinesEncoder implements RowEncoder {
  readonly isReusable = true;
  private readonly output = new OutputBuffer();
  private readonly lineEnd: Buffer;

  /** `names` replace those of the columns. */
  constructor(
    lineDelimiter: string,
    private readonly names?: string[],
  ) {
    this.lineEnd = Buffer.from(`}${lineDelimiter}`);
  }

  encode(batch: Batch): Buffer {
    const { output, lineEnd } = this;
    const names = uniqueNames(this.names ?? batch.schema.map(({ name }) => name), { byCase: true });
    const keys = names.map((name, column) => Buffer.from(`${column ? ',' : '{'}${JSON.stringify(name)}:`));
    const { rowCount, schema } = batch;
    const workspace = Workspace.open();
    const columns = workspace.putNumbers(
      schema.flatMap(({ type, meaning }, column) => [
        workspace.putToken(keys[column]),
        type === 'long' || type === 'double' || type === 'bool'
          ? LITERAL
          : meaning === 'json' || meaning === 'array'
            ? JSON_TEXT
            : 0,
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
}
