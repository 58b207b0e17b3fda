import type { Storage } from '../plugin/index.js';
import { formatOf } from './format/file-names.js';
import { lineBreakOf, type ReadOptions } from './format/read/options.js';
import type { RowFiles, SourceFile } from './format/read/row-files.js';

const TAIL_BYTES = 256;
const LINE_FORMATS = ['text', 'csv', 'line', 'jsonl'];

/** Whether a file may stop in the middle of a record. In the other formats, that is an error when it is read. */
export async function endsMidLine(
  storage: Storage,
  reader: RowFiles,
  options: ReadOptions,
  file: SourceFile,
): Promise<boolean> {
  const format = formatOf(file.path, options);
  if (file.size === 0 || !LINE_FORMATS.includes(format) || reader.isCompressed(file)) return false;
  let tail = '';
  for await (const chunk of storage.read(file.path, Math.max(0, file.size - TAIL_BYTES), file.size))
    tail += chunk.toString('latin1');
  const own = Buffer.from(lineBreakOf(options)).toString('latin1');
  // In UTF-16 and UTF-32, a line break has zeros around its byte.
  const texts = [tail, tail.replaceAll('\0', '')];
  return !(own ? [own] : ['\n', '\r']).some((end) => texts.some((text) => text.endsWith(end)));
}
