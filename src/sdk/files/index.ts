export { GrowingBuffer } from '../../bytes/growing-buffer.js';
export { TOP_BITS, viewOf } from '../../bytes/words.js';
export { homePath } from '../../home.js';
export { uniqueNames, type Temporal } from '../../record/column.js';
export { plainScale } from '../../record/decimal.js';
export { markedUtc, withSeconds } from '../../record/time/datetime-cell.js';
export { findTimeZone, firstInstant, type TimeZone } from '../../record/time/time-zone.js';
export { formatFloat32, formatFloat64 } from '../../record/values/float.js';
export { plainDouble } from '../../record/values/plain-double.js';
export { withRetries, type Retrying } from '../../retry.js';
export { BLOCK_CODECS, type BlockCodec } from './compression/block-codecs.js';
export { compressorOf, decompressorOf, type Compress, type Decompress } from './compression/page-codecs.js';
export { orAbort, OWNER_WRITES, owning, settingMode, type Destroyable } from './drivers.js';
export { asDamage, readRange, tooLarge } from './file-bytes.js';
export { impliedBy, suffixOf } from './file-names.js';
export {
  byPath,
  entryAt,
  filesUnder,
  folderAt,
  hasData,
  matching,
  missingPath,
  NameFilter,
  problemOf,
  shown,
  type PathRules,
} from './find-files.js';
export {
  childPath,
  HIDDEN_PREFIX,
  isHidden,
  ledgerFolder,
  mayBeInput,
  remotePath,
  serversOf,
  storageId,
} from './paths.js';
export { Bookmark, type FilePosition } from './read/bookmark.js';
export { rowFiles } from './read/by-format.js';
export {
  everyField,
  isChosenByName,
  looseName,
  parseColumnSpecs,
  placeFinder,
  typeNamed,
  type ColumnSpec,
} from './read/column-specs.js';
export { endsMidLine, fileReader } from './read/file-reader.js';
export { Layout, Layouts } from './read/layout.js';
export { lineBreakOf, type RowFiles, type SourceFile } from './read/row-files.js';
export { checkNames, lackingKeys, requireKeys, type Header } from './read/same-columns.js';
export type { FileSplit } from './read/splits.js';
export { DelimitedDecoder, raggedRow } from './text/delimited-decoder.js';
export { DelimitedEncoder, type DelimitedStyle } from './text/delimited-encoder.js';
export { linesDialect, NO_BYTE, startsWith, type Dialect } from './text/dialect.js';
export { Fields, MAX_FIELDS } from './text/fields.js';
export { JsonLinesEncoder } from './text/json-lines-encoder.js';
export { JsonObjectScanner } from './text/json-object.js';
export { skipRecords } from './text/record-runs.js';
export { RowCollector } from './text/row-collector.js';
export { RecordScanner } from './text/scanner.js';
export { declaredSchema, MOST_DIGITS } from './write/declared-columns.js';
export { fileWriter } from './write/file-writer.js';
export { limitRules, zeroDateToNull } from './write/limit-rules.js';
export type { FileTarget, OutputContext } from './write/output-files.js';
export { checkHeaderWidth, listedNames, textRules, toBase64 } from './write/text-rules.js';
export type { ColumnDeclaration, CsvConfig, ReadOptions, WriteOptions } from '../plugin/format-options.js';
export type {
  BlockRows,
  Container,
  ContainerReader,
  FormatManifest,
  Formats,
  FormatWriter,
  ReadContext,
  Refuse,
  Reject,
  RowDecoder,
  RowEncoder,
  SeekableFile,
  TextReader,
  TextWindow,
  WriteContext,
} from '../plugin/format.js';
export { checkNeeds } from '../plugin/needs.js';
export { decodeName, encodeName } from '../../storage/file-names.js';
export { FolderLedger } from '../../storage/folder-ledger.js';
export { isEnlisted, isReplaced } from '../../storage/lineage.js';
export { lockExclusively } from '../../storage/os-lock.js';
export { describeProcess, hasDied, newOwner } from '../../storage/owner.js';
export { seal, unseal } from '../../storage/sealed.js';
export { stateFolder } from '../../storage/state-folder.js';
export { DANGLING_LINK } from '../../storage/storage.js';
export { WILDCARD, wildcardSource } from '../../wildcards.js';
