// The binary formats, by their names in a job and by their first bytes.

import { DataxError } from '../../plugin/index.js';

const READABLE = ['seq', 'avro', 'parquet'] as const;

const ALIASES: Record<string, string | undefined> = { sequence: 'seq', par: 'parquet' };

/* eslint-disable no-control-regex */
/** The first bytes, and enough of what follows them that no text starts so. */
const KINDS = [
  { format: 'rc', title: 'an RCFile', start: /^RCF\x01[\0\x01]|^SEQ\x06.[\w.]+\.RCFile\$KeyBuffer/s },
  { format: 'seq', title: 'a SequenceFile', start: /^SEQ[\x04-\x06].\w+\./s },
  { format: 'orc', title: 'an ORC file', start: /^ORC.{0,7}[\0\x02-\x08]/s },
  { format: 'parquet', title: 'a Parquet file', start: /^PAR1\x15/ },
  { format: 'avro', title: 'an Avro file', start: /^Obj\x01[\x01-\x1f]/ },
];

export const MAGIC_BYTES = 64;

const UNREADABLE =
  'cannot be read. Have Hive or Spark write the table as Parquet, Avro, SequenceFile or text';

const formatNamed = (fileFormat: string): string => ALIASES[fileFormat] ?? fileFormat;

export function isContainer(fileFormat: string): boolean {
  return READABLE.some((format) => format === formatNamed(fileFormat));
}

/** Undefined for a format that is not a container. */
export function containerToRead(fileFormat: string): (typeof READABLE)[number] | undefined {
  const kind = KINDS.find(({ format }) => format === formatNamed(fileFormat));
  if (kind && !isContainer(kind.format)) throw new DataxError('CONFIG', `${kind.title} ${UNREADABLE}`);
  return READABLE.find((format) => format === kind?.format);
}

export function isParquet(fileFormat: string): boolean {
  return formatNamed(fileFormat) === 'parquet';
}

/** What is wrong, if a file starts like a container other than `fileFormat`. Nothing is read on that guess. */
export function otherContainer(head: Buffer, fileFormat = ''): string | undefined {
  const text = head.toString('latin1', 0, MAGIC_BYTES);
  const kind = KINDS.find(({ start }) => start.test(text));
  if (!kind || kind.format === formatNamed(fileFormat)) return undefined;
  return isContainer(kind.format)
    ? `it is ${kind.title}. Set "fileFormat" (for hdfsreader, "fileType") to "${kind.format}"`
    : `it is ${kind.title}, which ${UNREADABLE}`;
}
