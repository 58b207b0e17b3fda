// The public API, `datax-ts/files`. docs/file-kit.md describes it.

// The contract of a format.
export type {
  BlockRows,
  Container,
  ContainerReader,
  Formats,
  FormatWriter,
  ReadContext,
  Reject,
  RowDecoder,
  RowEncoder,
  SeekableFile,
  TextReader,
  TextWindow,
  WriteContext,
} from '../plugin/format.js';
export type { ColumnDeclaration, CsvConfig, ReadOptions, WriteOptions } from '../plugin/format-options.js';

// For formats that seek.
export { CRC32, CRC32C, crcOf } from '../../bytes/crc.js';
export { GrowingBuffer } from '../../bytes/growing-buffer.js';
export { TOP_BITS, viewOf } from '../../bytes/words.js';
export { BLOCK_CODECS, type BlockCodec } from './compression/block-codecs.js';
export {
  compressorOf,
  decompressorOf,
  type Compress,
  type Decompress,
  type Unpacking,
} from './compression/page-codecs.js';
export { zipDirectory, type ZipEntry } from './compression/zip.js';
export { asDamage, readRange, tooLarge } from './file-bytes.js';

// For formats that store values as Parquet does.
export { addColumns, Cells, lookUp, type ColumnCells } from './columns/cells.js';
export { appendBits, HybridReader } from './columns/hybrid.js';
export type { PlainType } from './columns/plain-type.js';
export { printedBytes, printValue, printValues } from './columns/print-values.js';
export { PlainColumn, storeValues } from './columns/store-values.js';
export { ValueDictionary } from './columns/value-dictionary.js';

// For formats that store values as ORC does.
export { appendRuns, MOST_RUN_BYTES, readRuns, splitValues, type RunType } from './columns/runs.js';
export { chunkCompressorOf, chunkUnpackerOf, type UnpackChunk } from './compression/chunk-codecs.js';

// For formats that store values as Excel does.
export { PlainSheetXml, SheetToken, type SheetStyles, type XmlWindow } from './sheets/plain-xml.js';

// For formats that read text.
export {
  everyField,
  isChosenByName,
  looseName,
  parseColumnSpecs,
  placeFinder,
  spellingsOf,
  typeNamed,
  type ColumnSpec,
} from './read/column-specs.js';
export { Layouts, type Layout } from './read/layout.js';
export { lineBreakOf, nullTextsOf } from './read/row-files.js';
export { lackingKeys } from './read/same-columns.js';
export { DelimitedDecoder, raggedRow, type EmptyRows } from './text/delimited-decoder.js';
export { linesDialect, NO_BYTE, startsWith, type Dialect } from './text/dialect.js';
export { MAX_FIELDS } from './text/fields.js';
export { namesTotal } from './text/footer.js';
export { JsonObjectScanner } from './text/json-object.js';
export { RecordRuns, type Judgement } from './text/record-runs.js';
export { RowCollector } from './text/row-collector.js';
export { RecordScanner } from './text/scanner.js';
export { headOf, windowOver } from './text/window.js';

// For JSON documents.
export { JsonItems, type ItemOptions } from './json/items.js';
export {
  isSamePath,
  parseJsonPath,
  selectItems,
  type ItemSelection,
  type JsonOptions,
  type JsonPath,
  type PathColumn,
} from './json/paths.js';

// For readers that make lines of what is no file.
export { TemporaryFile } from '../../storage/temporary-file.js';
export { UNKNOWN_SIZE } from './read/row-files.js';
export { findCharset } from './text/charset.js';
export { toUtf8 } from './text/transcode.js';

// For formats that write.
export { DelimitedEncoder, type DelimitedStyle } from './text/delimited-encoder.js';
export { JsonLinesEncoder } from './text/json-lines-encoder.js';
export { declaredSchema, MOST_DIGITS } from './write/declared-columns.js';
export { limitRules, zeroDateToNull } from './write/limit-rules.js';
export { checkHeaderWidth, listedNames, textRules, toBase64, toIsoInstant } from './write/text-rules.js';

// Cells as exact text.
export { uniqueNames, type Temporal } from '../../record/column.js';
export { toJsonList } from '../../record/values/arrays.js';
export { isPrintedFloat, plainScale } from '../../record/decimal.js';
export { markedUtc, withSeconds } from '../../record/time/datetime-cell.js';
export { findTimeZone, firstInstant, type TimeZone } from '../../record/time/time-zone.js';
export { formatFloat32, formatFloat64 } from '../../record/values/float.js';

// For readers and writers of files.
export { WILDCARD, wildcardSource } from '../../wildcards.js';
export { impliedBy, suffixOf } from './file-names.js';
export {
  byPath,
  entryAt,
  filesUnder,
  folderAt,
  foldersBelow,
  hasData,
  matching,
  missingPath,
  NameFilter,
  type PathRules,
} from './find-files.js';
export { HIDDEN_PREFIX, isHidden, remotePath, storageId } from './paths.js';
export { fileOrPipeReader, fileOrPipeWriter } from './pipes/index.js';
export { fileReader } from './read/file-reader.js';
export type { FileSplit } from './read/splits.js';
export { fileWriter } from './write/file-writer.js';
export type { FileTarget } from './write/output-files.js';
export { splitAtTable } from './write/table-names.js';

// For storages.
export { homePath } from '../../home.js';
export { withRetries, type Retrying } from '../../retry.js';
export { decodeName, encodeName } from '../../storage/file-names.js';
export { lockExclusively } from '../../storage/os-lock.js';
export { stateFolder } from '../../storage/state-folder.js';
export { DANGLING_LINK } from '../../storage/storage.js';
export { checkNeeds } from '../plugin/needs.js';
export { gathered, readResuming } from './downloads.js';
export { orAbort, OWNER_WRITES, owning, settingMode, type Destroyable } from './drivers.js';
export { childPath } from './paths.js';

// For readers that take files one at a time, as the spool does.
export { FolderLedger } from '../../storage/folder-ledger.js';
export { describeProcess, hasDied, isDistributed, isReplaced, newOwner } from '../../storage/owner.js';
export { seal, unseal } from '../../storage/sealed.js';
export { problemOf, shown } from './find-files.js';
export { partitionedFiles } from './partitions/arriving-files.js';
export { ledgerFolder, mayBeInput, mayBePartition, serversOf } from './paths.js';
export { Bookmark, type FilePosition } from './read/bookmark.js';
export { rowFiles } from './read/by-format.js';
export { endsMidLine } from './read/file-reader.js';
export type { RowFiles, SourceFile } from './read/row-files.js';
export { UnreadColumns } from './read/unread-columns.js';
export { checkNames, requireKeys, type Header } from './read/same-columns.js';
