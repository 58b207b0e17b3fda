import type { ReadOptions } from '../../plugin/format-options.js';
import type { ReadContext } from '../../plugin/format.js';
import {
  DataxError,
  type Column,
  type ConstantColumn,
  type Entry,
  type Reader,
  type Schema,
  type Storage,
} from '../../plugin/index.js';
import type { TargetChange } from '../../plugin/target-change.js';
import { entryAt, findFiles, shown, type PathRules } from '../find-files.js';
import { ColumnTypes } from '../infer/column-types.js';
import { PartitionReading } from '../partitions/partition-reading.js';
import { serversOf, storageId } from '../paths.js';
import { rowFiles } from './by-format.js';
import { CommonTypes } from './common-types.js';
import { ListedVersions } from './listed-versions.js';
import { lineBreakOf, UNKNOWN_SIZE, type RowFiles, type SourceFile } from './row-files.js';
import { readSplit, resumeSplit, splitFiles, withColumns, type FileSplit } from './splits.js';
import { survey, type SurveyedFile } from './survey.js';
import { UnreadColumns } from './unread-columns.js';

const LARGEST_BLANK_FILE_BYTES = 4096;
const TAIL_BYTES = 256;
const CHECKS_AT_ONCE = 16;
// One scan of a machine's open files costs about as much as reading the ends of this many.
const FILES_WORTH_A_SCAN = 300;

/** A whole reader of the files at these absolute paths of a storage, in any format. */
export async function fileReader(
  storage: Storage,
  paths: string[],
  context: ReadContext & { signal: AbortSignal },
  rules: PathRules,
): Promise<Reader<FileSplit>> {
  const versions = new ListedVersions(storage, context.options.fileFormat === 'dirty');
  const unread = new UnreadColumns();
  const noting: ReadContext = { ...context, onUnread: (_, names) => unread.add(names) };
  const reader = await rowFiles(versions.pinned, noting);
  const partitions = new PartitionReading(versions.pinned, paths, noting, reader);
  const types = new ColumnTypes(versions.pinned, context, reader);
  let files: SurveyedFile[] = [];
  let schemas: Schema[] = [];
  let union: Schema | undefined;
  let commonTypes: Column[] | undefined;

  async function refuseUnfinished(found: Entry[]): Promise<void> {
    const isOpen = async ({ path }: Entry): Promise<boolean> =>
      (await storage.isBeingWritten?.(path)) ?? false;
    const isCut = (file: Entry): Promise<boolean> => endsMidLine(storage, reader, context.options, file);
    const [first, second] = found.length > FILES_WORTH_A_SCAN ? [isOpen, isCut] : [isCut, isOpen];
    // A local log that is kept open has whole lines to give. HDFS does not know the length of an open file.
    const isUnfinished = async (file: Entry): Promise<boolean> =>
      storage.address === undefined ? (await first(file)) && second(file) : isOpen(file);
    for (let from = 0; from < found.length; from += CHECKS_AT_ONCE) {
      const some = found.slice(from, from + CHECKS_AT_ONCE);
      const open = some[(await Promise.all(some.map(isUnfinished))).indexOf(true)];
      if (!open) continue;
      const problem = `${shown(storage, open.path)} is still being written`;
      throw new DataxError('IO', `${problem}. Wait, or leave it out of "${rules.option}"`);
    }
  }

  return {
    place: () => ({ servers: serversOf(storage), names: paths }),
    async check(needs) {
      const found = await findFiles(storage, paths, rules, context.log, context.options.hivePartitioning);
      if (found.length > 1 || !found.some((file) => reader.isCompressed(file)))
        needs.expectBytes?.(found.reduce((sum, { size }) => sum + size, 0));
      await refuseUnfinished(found);
      const inputs = await versions.take(found.filter(({ size }) => size > 0 || !rules.skipsEmptyFiles));
      const surveyed = await survey(await partitions.readerFor(inputs), inputs, context, rules.filesAtOnce);
      files = surveyed.files;
      union = surveyed.union;
      commonTypes = surveyed.commonTypes;
      schemas = surveyed.schemas;
      await partitions.find(surveyed);
      return schemas.map((schema) => partitions.schemaFor(schema));
    },
    async inferTypes(needs) {
      const inferred = await types.infer({ files, schemas }, needs, partitions.addedColumns);
      if (partitions.addedColumns.length === 0) return inferred;
      await partitions.infer({ files, schemas: inferred ?? schemas, union }, needs);
      return (inferred ?? schemas).map((schema) => partitions.schemaFor(schema));
    },
    assist: (work) => types.assist(work),
    async missingInput() {
      for (const file of files) if (await hasContent(reader, file)) return undefined;
      return `no file with data was found at ${paths.map((path) => shown(storage, path)).join(', ')}`;
    },
    findChanged: (changes) => findChangedFile(storage, files, changes),
    selectionsOf: () => [{ constants: constantsIn(context.options.column) }],
    unreadColumns: () => unread.list(),
    async *splits(channels, needs) {
      const splits = splitFiles(await partitions.readerFor(files), files, channels, needs, context.signal);
      const columns = { union: union && partitions.schemaFor(union), commonTypes };
      yield* withColumns(partitions.addTo(types.addTo(splits)), columns);
    },
    async resumeSplit(saved, progress) {
      const split = ColumnTypes.doubted(saved as FileSplit);
      // An empty folder passes the check, but a file channel must learn that its source has gone.
      if (files.length === 0 && !progress.done)
        for (const { path } of split.files) await entryAt(storage, path, rules.option);
      const resumed = await resumeSplit(storage, split, progress);
      return progress.done ? resumed : { ...resumed, files: await versions.take(resumed.files) };
    },
    read(split, task) {
      const common =
        split.commonTypes &&
        new CommonTypes(split.commonTypes as unknown as Column[], context.columnSettings);
      const readOwn: RowFiles['read'] = (...how) =>
        common?.widen(types.read(split, ...how)) ?? types.read(split, ...how);
      return readSplit(split, task, (file, ...rest) =>
        versions.guard(file, partitions.read(split, readOwn, file, ...rest)),
      );
    },
  };
}

function constantsIn(entries: ReadOptions['column']): ConstantColumn[] {
  const specs = Array.isArray(entries) ? entries : [];
  return specs.flatMap((spec, column) => {
    const value = typeof spec === 'object' && !Array.isArray(spec) ? spec?.value : undefined;
    return value === undefined || typeof value === 'object' ? [] : [{ column, value: String(value) }];
  });
}

/** An export that fails may still leave a line break, a byte-order mark or an archive of nothing. */
async function hasContent(reader: RowFiles, file: SourceFile): Promise<boolean> {
  return file.size > LARGEST_BLANK_FILE_BYTES || (file.size > 0 && !(await reader.isBlank?.(file)));
}

/** The first of a writer's changes that would remove one of these files. */
async function findChangedFile(
  storage: Storage,
  files: { path: string }[],
  changes: TargetChange[],
): Promise<{ source: string; change: TargetChange } | undefined> {
  for (const change of changes.filter(({ server }) => server === storageId(storage))) {
    const removed = new Set(await change.ids());
    for (const { path } of removed.size > 0 ? files : [])
      if (removed.has(await storage.realPath(path))) return { source: shown(storage, path), change };
  }
  return undefined;
}

/** Whether a file of lines may stop in the middle of a record. In other formats, that is an error when it is read. */
export async function endsMidLine(
  storage: Storage,
  reader: RowFiles,
  options: ReadOptions,
  file: SourceFile,
): Promise<boolean> {
  if (file.size === UNKNOWN_SIZE) return false;
  if (file.size === 0 || reader.isCompressed(file) || !(await reader.hasLines?.(file))) return false;
  let tail = '';
  for await (const chunk of storage.read(file.path, Math.max(0, file.size - TAIL_BYTES), file.size))
    tail += chunk.toString('latin1');
  const own = Buffer.from(lineBreakOf(options)).toString('latin1');
  // In UTF-16 and UTF-32, a line break has zeros around its byte.
  const texts = [tail, tail.replaceAll('\0', '')];
  return !(own ? [own] : ['\n', '\r']).some((end) => texts.some((text) => text.endsWith(end)));
}
