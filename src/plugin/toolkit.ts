// `#toolkit`: helpers that the built-in plugins share with the engine, and the spool reader's contract. It is not
// exported, so that it can change.

export { stateFolder } from '../storage/state-folder.js';
export { messageOf } from '../errors.js';
export { homePath } from '../home.js';
export { MAX_RECORD_BYTES } from '../limits.js';
export { closest } from '../spelling.js';
export { uniqueNames, type ColumnType, type Temporal } from '../record/column.js';
export { textRule } from '../record/convert.js';
export {
  formatDecimal,
  isPrintedFloat,
  parseDecimal,
  plainScale,
  roundDecimal,
  SURE_DIGITS,
} from '../record/decimal.js';
export { exactJson } from '../record/exact-json.js';
export {
  findEncoding,
  holdsAllUnicode,
  type Codec,
  type Decoder,
  type Encoding,
} from '../record/encoding.js';
export { instantText, PLAIN_TYPES } from '../record/plain-values.js';
export { formatDateTime, markedUtc, secondsOf, withSeconds } from '../record/time/datetime-cell.js';
export {
  findTimeZone,
  firstInstant,
  formatOffset,
  isRepeated,
  parseOffset,
} from '../record/time/time-zone.js';
export type { TimeZone, ZoneRules } from '../record/time/time-zone.js';
export { appendLines, endLastLine } from '../storage/append-lines.js';
export { completeStorage } from '../storage/complete.js';
export { decodeName, encodeName } from '../storage/file-names.js';
export { FolderLedger } from '../storage/folder-ledger.js';
export { lockExclusively } from '../storage/os-lock.js';
export { isEnlisted, isReplaced } from '../storage/lineage.js';
export { describeProcess, hasDied, newOwner } from '../storage/owner.js';
export { seal, unseal } from '../storage/sealed.js';
export { CHANGED_FILE, DANGLING_LINK } from '../storage/storage.js';
export type { Feed, FeedRules, FeedStatus, Holder, Parcel, Ticket } from './feed.js';
export type { Progress } from './checkpoints.js';
export type { ReadNeeds } from './contract.js';
export { defineFeedReader } from './feed.js';
export { checkNeeds } from './needs.js';
export type { TargetChange } from './target-change.js';
