import { DataxError } from '../plugin/index.js';
import { DelimitedFormat } from './format/write/delimited-format.js';
import type { OutputFormat } from './format/write/format.js';
import { JsonlFormat } from './format/write/jsonl-format.js';
import type { WriteContext } from './format/write/options.js';
import { pluginFormat } from './format/write/plugin-format.js';
import { RowWriter } from './format/write/row-writer.js';
import { SqlFormat } from './format/write/sql-format.js';

const TEXT_FORMATS = {
  text: DelimitedFormat,
  csv: DelimitedFormat,
  line: DelimitedFormat,
  jsonl: JsonlFormat,
  sql: SqlFormat,
};

export async function rowWriter(context: WriteContext): Promise<RowWriter> {
  return RowWriter.create(context, await formatOf(context));
}

async function formatOf(context: WriteContext): Promise<OutputFormat> {
  if (context.format) return pluginFormat(context, context.format);
  const { fileFormat = 'text' } = context.options;
  if (fileFormat === 'orc' || fileFormat === 'rc')
    throw new DataxError(
      'CONFIG',
      `${fileFormat === 'orc' ? 'ORC' : 'RCFile'} cannot be written. Write parquet, which Hive and Spark read too`,
    );
  if (fileFormat === 'parquet' || fileFormat === 'par')
    return (await import('./format/parquet/write.js')).parquetFormat(context);
  return new TEXT_FORMATS[fileFormat](context);
}
