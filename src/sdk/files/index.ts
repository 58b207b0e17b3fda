// The public API, `datax-ts/files`.

export { homePath } from '../../home.js';
export { checkNeeds } from '../plugin/needs.js';
export { withRetries, type Retrying } from '../../retry.js';
export { storageId } from './file-identity.js';
export { fileReader } from './file-reader.js';
export { fileWriter } from './file-writer.js';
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
export { isParquet } from './format/container-kinds.js';
export { impliedBy, suffixOf } from './format/file-names.js';
export { fieldNamesOf } from './format/parquet/message-type.js';
export { Bookmark, type FilePosition } from './format/read/bookmark.js';
export type { ReadOptions } from './format/read/options.js';
export { requireKeys } from './format/read/required-keys.js';
export type { RowFiles, SourceFile } from './format/read/row-files.js';
export { checkNames, type Header } from './format/read/same-columns.js';
export type { FileSplit } from './format/read/splits.js';
export type { WriteOptions } from './format/write/options.js';
export type { FileTarget } from './format/write/output-files.js';
export { rowFiles } from './input-formats.js';
export { endsMidLine } from './last-line.js';
export { isHidden, mayBeInput } from './storage/hidden-names.js';
export { owning, type Destroyable } from './storage/owning.js';
export { childPath, HIDDEN_PREFIX, ledgerFolder, remotePath, serversOf } from './storage/paths.js';
export { OWNER_WRITES, settingMode } from './storage/permissions.js';
export { orAbort } from './storage/sinks.js';
export { decodeName, encodeName } from '../../storage/file-names.js';
export { FolderLedger } from '../../storage/folder-ledger.js';
export { isEnlisted, isReplaced } from '../../storage/lineage.js';
export { lockExclusively } from '../../storage/os-lock.js';
export { describeProcess, hasDied, newOwner } from '../../storage/owner.js';
export { seal, unseal } from '../../storage/sealed.js';
export { stateFolder } from '../../storage/state-folder.js';
export { DANGLING_LINK } from '../../storage/storage.js';
export { WILDCARD, wildcardSource } from '../../wildcards.js';
