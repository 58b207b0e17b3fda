// The ordinary job that a `datax copy` command stands for.

import { availableParallelism } from 'node:os';
import { byConnectionName } from '../../config/connections.js';
import { parseJob } from '../../config/parse.js';
import { filledIn, overlay } from '../../config/plugin-url.js';
import { fromJson, mapScalars, Scalar, type Branch, type Tree } from '../../config/tree.js';
import type { JsonObject } from '../../json.js';
import type { PluginSearch } from '../../loader/catalog.js';
import { usage } from '../flags.js';
import type { End } from './end.js';
import { FileOptions, stemOf } from './files.js';
import { fromEnvironment, withoutSecrets, type StandIns } from './secrets.js';
import type { Wishes } from './wishes.js';

// More channels than this seldom gain speed, and each takes a connection to a server that others use too.
const MOST_CHANNELS = 8;
const SETTING = /^(reader|writer|job|core|common)((?:\.[^.=]+)+)=(.*)$/s;

/** With `standIns`, each secret is replaced by an environment variable, whose name is added there. */
export function copyJob(
  source: End,
  target: End,
  wishes: Wishes,
  search: PluginSearch,
  standIns?: StandIns,
): Branch {
  const settings = (wishes.set ?? []).map(parseSetting).reduce(overlay, new Map());
  const isPartitioned = [target.parameter, settings.get('writer')].some(hasPartitions);
  const options = optionsOf(source, target, wishes, new FileOptions(search), isPartitioned);
  const [reader, writer] = [source, target].map((end, index) => {
    const own = settings.get(end.side);
    settings.delete(end.side);
    const given = overlay(overlay(end.parameter, options[index]), own instanceof Map ? own : new Map());
    const literal = asText(end.connection === undefined ? given : byConnectionName(end.connection, given));
    const parameter = fromEnvironment(end, standIns ? withoutSecrets(end, literal, standIns) : literal);
    return branch({ name: end.plugin.name }).set('parameter', parameter);
  });
  const toStdout = target.isLocal && target.paths?.[0] === '-';
  // Only a writer that can add to what is there knows whether anything is.
  const isGuarded =
    (wishes.mode ?? wishes.replaceWhere) === undefined &&
    !wishes.deleteMissing &&
    target.plugin.copy?.append !== undefined;
  const setting = {
    speed: { channel: wishes.channels ?? (toStdout ? 1 : Math.min(MOST_CHANNELS, availableParallelism())) },
    ...(isGuarded && { requireEmptyTarget: true }),
    ...(wishes.verify && { verify: 'checksum' }),
  };
  const content = new Map(Object.entries({ reader, writer }));
  const job = new Map<string, Tree>().set('content', [content]).set('setting', branch(setting));
  return overlay(new Map([['job', job]]), asText(settings));
}

/** The options that the flags give the reader and the writer. */
function optionsOf(
  source: End,
  target: End,
  wishes: Wishes,
  files: FileOptions,
  isPartitioned: boolean,
): [Branch, Branch] {
  const { table, toTable, query, where, incremental, format, fromFormat } = wishes;
  const readsTable = query === undefined && source.plugin.copy?.table !== undefined;
  if (readsTable && table === undefined) throw usage('say what to copy, with --table or --query', 'copy');
  if (!readsTable && table !== undefined && toTable !== undefined)
    throw usage('the source has no table here, so give only one of --table and --to-table', 'copy');
  if (query !== undefined && (where ?? incremental) !== undefined)
    throw usage(`--${where === undefined ? 'incremental' : 'where'} goes with --table, not --query`, 'copy');
  const targetTable = toTable ?? (readsTable ? undefined : table);
  const name = readsTable ? tableNamedAfter(table) : source.paths && stemOf(source.paths);

  // --format is for the side whose name does not tell, and otherwise for the target.
  const isNamed = ({ paths }: End): boolean => paths?.every((path) => files.formatOf(path)) ?? true;
  const isOfSource = fromFormat === undefined && (!target.paths || (isNamed(target) && !isNamed(source)));
  const [sourceFormat, targetFormat] = isOfSource ? [format] : [fromFormat, format];

  const reader = overlay(
    branch(source.paths ? files.forReader(source.paths, sourceFormat) : {}),
    byFlags(source, {
      table: readsTable ? table : undefined,
      exclude: wishes.exclude?.join(','),
      query,
      where,
      incremental,
      format: source.paths ? undefined : sourceFormat,
    }),
  );
  const structure = structureOptions(target, wishes);
  if (!target.paths)
    return [
      reader,
      overlay(tableOptions(target, targetTable, name, { ...wishes, format: targetFormat }), structure),
    ];
  if (targetTable !== undefined) {
    const problem = source.paths ? 'both sides are files, which have' : 'the target is a file, which has';
    throw usage(`${problem} no table. For a database file, write sqlite:FILE`, 'copy');
  }
  byFlags(target, changeFlags(wishes));
  return [reader, branch(files.forWriter(target, name ?? 'rows', targetFormat, wishes, isPartitioned))];
}

function hasPartitions(options: Tree | undefined): boolean {
  const keys = options instanceof Map ? options.get('partitionBy') : undefined;
  return Array.isArray(keys) ? keys.length > 0 : keys instanceof Scalar && keys.text !== '';
}

function tableOptions(
  target: End,
  given: string | undefined,
  name: string | undefined,
  wishes: Wishes,
): Branch {
  const { key, incremental, deleteMissing, replaceWhere, format } = wishes;
  const { copy = {} } = target.plugin;
  const table = given ?? (copy.table && name?.replace(/[^\p{L}\p{N}_@]/gu, '_'));
  if (copy.table && table === undefined) throw usage('name the target table with --to-table', 'copy');
  // A target that cannot upsert may have another use for a key, as Kafka's messages do.
  const hasUpsertKey = key !== undefined && (copy.upsert !== undefined || copy.key === undefined);
  // A row that has changed comes again, and must replace its older self.
  const upserts = hasUpsertKey || ((incremental ?? deleteMissing) !== undefined && copy.upsert !== undefined);
  const mode = wishes.mode ?? (replaceWhere === undefined ? (upserts ? 'upsert' : undefined) : 'replace');
  if (replaceWhere !== undefined && mode !== 'replace')
    throw usage('--replace-where goes with --mode replace', 'copy');
  if (hasUpsertKey && mode !== 'upsert') throw usage('--key goes with --mode upsert', 'copy');
  if (mode && mode !== 'append' && !copy[mode])
    throw usage(`${target.plugin.name} has no --mode ${mode}`, 'copy');
  const ofMode = filledIn((mode && copy[mode]) ?? {}, {});
  return overlay(overlay(byFlags(target, { table, format }), ofMode), byFlags(target, changeFlags(wishes)));
}

/** The flags that say how the rows of a table are changed. */
function changeFlags({ key, deleteMissing, replaceWhere }: Wishes): Record<string, string | undefined> {
  return { key, 'replace-where': replaceWhere, 'delete-missing': deleteMissing ? 'true' : undefined };
}

/** The options for the tables that the copy creates. A plugin that takes `--schema` takes them all. */
function structureOptions(target: End, { schema, lowerCaseNames, columnType }: Wishes): Branch {
  const flag = lowerCaseNames ? 'lower-case-names' : columnType && 'column-type';
  if (flag && !target.plugin.copy?.schema)
    throw usage(`--${flag} does not apply to ${target.paths ? 'files' : target.plugin.name}`, 'copy');
  const types = columnType?.map((text): [string, string] => {
    const [, key, type] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
    if (!key) throw usage('--column-type takes KEY=TYPE, such as orders.id=uuid', 'copy');
    return [key, type];
  });
  const own = {
    ...(lowerCaseNames && { lowerCaseNames }),
    ...(types && { columnTypes: Object.fromEntries(types) }),
  };
  return overlay(byFlags(target, { schema }), branch(own));
}

/** The options that the plugin's manifest gives for each flag that has a value. */
function byFlags({ plugin, paths }: End, flags: Record<string, string | undefined>): Branch {
  let options: Branch = new Map();
  for (const [flag, value] of Object.entries(flags)) {
    if (value === undefined) continue;
    const template = plugin.copy?.[flag];
    if (!template) throw usage(`--${flag} does not apply to ${paths ? 'files' : plugin.name}`, 'copy');
    options = overlay(options, filledIn(template, { [flag.replace('-', '_')]: value }));
  }
  return options;
}

/** A glob, a list, or a name with quotes or a schema is left to the writer's `@table`. */
function tableNamedAfter(table = ''): string {
  return /^\w+$/.test(table) ? table : '@table';
}

function parseSetting(text: string): Branch {
  const [, root, path, value] = SETTING.exec(text) ?? [];
  if (!root) throw usage('--set takes reader.KEY=VALUE, writer.KEY=VALUE or job.setting.KEY=VALUE', 'copy');
  const isJson = /^(\[.*\]|\{.*\}|true|false)$/s.test(value) && !/pass(word)?$/i.test(path);
  const leaf = isJson ? parseJob(value, { source: `--set ${root}${path}` }) : new Scalar(value);
  return (root + path).split('.').reduceRight<Tree>((tree, key) => new Map([[key, tree]]), leaf) as Branch;
}

/** A `$` on the command line starts no variable. */
function asText(tree: Branch): Branch {
  return mapScalars(
    tree,
    ({ text, isNumber }) => new Scalar(text.replaceAll('$', '${$}'), isNumber),
  ) as Branch;
}

function branch(value: JsonObject): Branch {
  return fromJson(value) as Branch;
}
