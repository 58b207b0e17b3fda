import type { RowDecoder, TextWindow } from '../../plugin/format.js';
import type { Rejection, Schema } from '../../plugin/index.js';
import type { Sample } from './row-files.js';

// Fewer bad rows than this may be chance.
const ROWS_THAT_PROVE_A_MISFIT = 3;

export type DirtyLine = Rejection & { line: number };

/** One batch, or the whole text if each record has its own schema. */
export async function sampleText(text: TextWindow, decoder: RowDecoder): Promise<Sample> {
  const schemas = new Set<Schema>();
  const rejections: DirtyLine[] = [];
  let sound = 0;
  while (!decoder.schema || sound + rejections.length === 0) {
    const batch = decoder.decode(text, (dirty, row, rejection) => {
      if (decoder.schema) rejections.push({ ...rejection, line: dirty.origin?.(row).line ?? 1 });
    });
    if (!batch && !(await text.more())) break;
    sound += batch?.rowCount ?? 0;
    if (batch) schemas.add(batch.schema);
  }
  const mismatch = mismatchOf(sound, rejections);
  if (mismatch) throw text.problem(mismatch.line, mismatch.message);
  const rows = sound + rejections.length;
  return { file: text.file, schema: decoder.schema, schemas, rows, bytes: text.offset };
}

/** Whether a file's first rows show that `column` does not describe it. */
export function mismatchOf(
  soundRows: number,
  rejections: DirtyLine[],
): { line: number; message: string } | undefined {
  // The first row may be a header, which is dirty in its own way.
  const alike = rejections.filter(({ column }) => column === rejections.at(-1)?.column);
  if (soundRows > 0 || alike.length < Math.max(ROWS_THAT_PROVE_A_MISFIT, rejections.length - 1))
    return undefined;
  const [{ line, column, reason }] = alike;
  const where = column === undefined ? '' : `column "${column}": `;
  const verdict = `All of the first ${rejections.length} rows are dirty, so check "column"`;
  return { line, message: `${where}${reason}. ${verdict}` };
}
