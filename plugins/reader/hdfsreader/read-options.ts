import { randomUUID } from 'node:crypto';
import { DataxError, type Json } from 'datax-ts/plugin';
import { isParquet } from '../../common/format/container-kinds.js';
import { fieldNamesOf } from '../../common/format/parquet/message-type.js';
import type { ReadOptions } from '../../common/format/read/options.js';

const HIVE_DELIMITER = '\u0001';

export interface HdfsReadOptions extends Omit<ReadOptions, 'fileFormat'> {
  fileType: ReadOptions['fileFormat'];
  parquetSchema?: string;
  ignoreIndex?: number[];
  supportAddMiddleColumn: boolean;
}

/** DataX's keys in the terms of the other file readers. */
export function readOptionsOf(options: HdfsReadOptions): ReadOptions {
  const { fileType: fileFormat, fieldDelimiter, csvReaderConfig, ignoreIndex } = options;
  // Hive quotes nothing, so a quote is part of its value.
  if (fileFormat === 'text' && fieldDelimiter === HIVE_DELIMITER)
    return { ...options, fileFormat, csvReaderConfig: { useTextQualifier: false, ...csvReaderConfig } };
  if (!isParquet(fileFormat)) return { ...options, fileFormat };
  // A constant that equals nullFormat is NULL.
  const nullFormat = options.nullFormat ?? (ignoreIndex?.length ? randomUUID() : undefined);
  return { ...options, fileFormat, nullFormat, column: parquetColumns(options, nullFormat) };
}

function parquetColumns(options: HdfsReadOptions, nullText = ''): Json[] | undefined {
  const { column = [], parquetSchema, ignoreIndex = [], supportAddMiddleColumn } = options;
  const names = parquetSchema === undefined ? undefined : fieldNamesOf(parquetSchema);
  if (column.length === 0 || (column.length === 1 && column[0] === '*')) {
    if (ignoreIndex.length > 0) throw new DataxError('CONFIG', 'ignoreIndex needs a list in "column"');
    return names;
  }
  return column.map((entry) => {
    if (!entry || typeof entry !== 'object' || Array.isArray(entry)) return entry;
    const { index, ...rest } = entry;
    if (index === undefined || index === '') return entry;
    if (ignoreIndex.includes(Number(index))) return { ...rest, value: nullText };
    if (supportAddMiddleColumn && rest.name) return rest;
    if (!names) return entry;
    const name = names.at(Number(index));
    if (name && Number(index) >= 0) return { ...rest, name };
    throw new DataxError('CONFIG', `parquetSchema has no field with the index ${JSON.stringify(index)}`);
  });
}
