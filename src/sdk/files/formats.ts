// Finds a format by its name or its first bytes, without loading any.

import type { FormatManifest, Formats, ReadContext } from '../plugin/format.js';
import { DataxError } from '../plugin/index.js';

export const MAGIC_BYTES = 64;

/** Formats that DataX has and that no built-in plugin serves. An RCFile may start like a SequenceFile, so they go first. */
const MISSING: (FormatManifest & { toRead: string; toWrite: string })[] = [
  {
    name: 'rc',
    title: 'an RCFile',
    magic: String.raw`RCF\x01[\0\x01]|SEQ\x06.[\w.]+\.RCFile\$KeyBuffer`,
    toRead: 'Have Hive or Spark write the table as Parquet, ORC, Avro, SequenceFile or text',
    toWrite: 'RCFile cannot be written. Write parquet or orc, which Hive and Spark read too',
  },
  {
    name: 'xls',
    title: 'an old Excel workbook (.xls) or one with a password',
    magic: String.raw`\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1`,
    toRead: 'Save it as .xlsx, without a password',
    toWrite: 'old Excel workbooks cannot be written. Write xlsx',
  },
];

export function formatNamed({ manifests }: Formats, wanted?: string): FormatManifest | undefined {
  return manifests.find(({ name, aliases = [] }) => [name, ...aliases].some((own) => own === wanted));
}

export function formatWithExtension({ manifests }: Formats, extension: string): FormatManifest | undefined {
  return manifests.find(({ extensions }) => extensions?.includes(extension));
}

/** The error for a `fileFormat` that no plugin serves. */
export function noSuchFormat(name: string, use: 'read' | 'written'): DataxError {
  const missing = MISSING.find((format) => format.name === name);
  if (!missing) return new DataxError('CONFIG', `there is no format named ${JSON.stringify(name)}`);
  return new DataxError(
    'CONFIG',
    use === 'read' ? `${missing.title} cannot be read. ${missing.toRead}` : missing.toWrite,
  );
}

/** What is wrong, if a file starts like one of another format than the job's. Nothing is read on that guess. */
export function otherFormat(head: Buffer, { formats, options }: ReadContext): string | undefined {
  const text = head.toString('latin1', 0, MAGIC_BYTES);
  const matches = ({ magic }: FormatManifest): boolean =>
    !!magic && new RegExp(`^(?:${magic})`, 's').test(text);
  const own = formatNamed(formats, options.fileFormat);
  const missing = MISSING.find((format) => matches(format) && !formatNamed(formats, format.name));
  if (missing) return `it is ${missing.title}, which cannot be read. ${missing.toRead}`;
  const other = own && matches(own) ? undefined : formats.manifests.find(matches);
  if (!other) return undefined;
  const { name, title = `a ${name} file` } = other;
  return `it is ${title}. Set "fileFormat" (for hdfsreader, "fileType") to "${name}"`;
}
