// The job's options, and what they make of a reader's columns.

import { DataxError, messageOf, type Column, type Json, type Schema } from 'datax-ts/plugin';
import { declaredMapping, mappingFor, type Mapping } from './mappings.js';

export interface ColumnOption extends Pick<Mapping, 'format' | 'ignore_above' | 'fields' | 'dynamic'> {
  name: string;
  type?: string;
  array?: boolean;
  dstArray?: boolean;
  json_array?: boolean;
  dstFormat?: string;
  timezone?: string;
  origin?: boolean;
  combineFields?: string[];
  combineFieldsValueSeparator?: string;
  other_params?: Mapping;
}

type Condition = Record<string, Json>;

export interface Options {
  endpoint: string;
  index: string;
  username?: string;
  password?: string;
  accessId?: string;
  accessKey?: string;
  apiKey?: string;
  caFile?: string;
  column: (string | ColumnOption)[];
  columnTypes?: Record<string, string>;
  primaryKeyInfo?: { column?: string[]; fieldDelimiter?: string };
  fieldDelimiter?: string;
  sourceKey: 'never' | 'ifAny' | 'required';
  ambiguousIds?: Key['ambiguous'];
  esPartitionColumn?: { name: string }[];
  actionType: 'index' | 'update' | 'delete';
  deleteBy?: string | Condition[];
  enableWriteNull: boolean;
  splitter: string;
  round: boolean;
  loadMode: 'append' | 'replace';
  truncate?: boolean;
  cleanup?: boolean;
  includeSettingKeys: string[];
  settings?: Record<string, Json>;
  dynamic: boolean;
  dstDynamic?: string | boolean;
  alias?: string;
  aliasMode: 'append' | 'exclusive';
  urlParams?: Record<string, string | number | boolean>;
  batchSize: number;
  trySize?: number;
  tryInterval: number;
  timeout: number;
  compress?: boolean;
  compression?: boolean;
  ignoreParseError: boolean;
  ignoreWriteError: boolean;
  enableRedundantColumn: boolean;
}

/** A column that goes into the document. */
export interface Field {
  /** Its place in the reader's rows. */
  place: number;
  from: Column;
  option: ColumnOption;
  /** What it gets if the index does not map it yet. */
  mapping: Mapping;
}

export interface Key {
  places: number[];
  delimiter: string;
  ambiguous: 'refuse' | 'hash' | 'datax';
}

/** Numbers are places in the reader's rows. */
export interface Layout {
  fields: Field[];
  key?: Key;
  routing: number[];
  version?: number;
  /** A row removes its document if, for one of these, each place has one of its texts. */
  deletions: [place: number, texts: string[]][][];
}

const METADATA = ['id', 'routing', 'version'];

export function refuse(problem: string): never {
  throw new DataxError('CONFIG', problem);
}

/** Undefined under `*`. */
export function listedColumns({ column, columnTypes }: Options): ColumnOption[] | undefined {
  const listed = column.map((one) => (typeof one === 'string' ? { name: one } : one));
  if (listed.some(({ name }) => name === '*'))
    return listed.length === 1 ? undefined : refuse('column has * beside other entries');
  if (columnTypes) refuse('columnTypes goes with the column *. A listed column has a type of its own');
  return listed.map((one) => ({ ...one, type: one.name === 'pk' ? 'id' : one.type?.toLowerCase() }));
}

/** The names in the source's primary key, if the job makes ids of that. */
export function sourceKeyOf(options: Options, schema: Schema | undefined): string[] {
  if (options.sourceKey === 'never' || listedColumns(options) || !schema) return [];
  return schema
    .filter(({ keyIndex }) => keyIndex !== undefined)
    .sort((a, b) => Number(a.keyIndex) - Number(b.keyIndex))
    .map(({ name }) => name);
}

export function layoutOf(options: Options, schema: Schema, sourceKey: string[] = []): Layout {
  const listed = listedColumns(options);
  const types = new Map(Object.entries(options.columnTypes ?? {}));
  const columns = (listed ?? schema.map(({ name }) => ({ name, type: types.get(name) }))).map(
    (one): ColumnOption => (one.name === '_id' ? { ...one, type: 'id' } : one),
  );
  if (options.enableRedundantColumn ? schema.length < columns.length : schema.length !== columns.length)
    throw new DataxError(
      'SCHEMA',
      `the reader gives ${schema.length} column(s), and the writer lists ${columns.length}`,
      { schemaMismatch: true },
    );
  const placesOf = (names: string[], option: string): number[] =>
    names.map((name) => {
      const place = columns.findIndex((one) => one.name === name);
      return place >= 0 ? place : refuse(`${option} names "${name}", which is none of the writer's columns`);
    });
  const ofType = (type: string): number[] => [...columns.keys()].filter((at) => columns[at].type === type);
  placesOf([...types.keys()], 'columnTypes');
  if (ofType('parent').length > 0)
    refuse('the type parent is gone since Elasticsearch 6. Write a join field, and a routing column');

  const combining = columns.find(({ type, combineFields }) => type === 'id' && combineFields?.length);
  const combined = placesOf(combining?.combineFields ?? [], 'combineFields');
  const { column: given = [], fieldDelimiter = options.fieldDelimiter } = options.primaryKeyInfo ?? {};
  const names = given.flatMap((text) =>
    columns.some(({ name }) => name === text) ? text : text.split(',').map((name) => name.trim()),
  );
  const ambiguous = options.ambiguousIds ?? (listed ? 'refuse' : 'hash');
  const keyOf = (places: number[], delimiter = ''): Key | undefined => {
    if (places.length === 0) return undefined;
    if (places.length > 1 && !delimiter && ambiguous === 'refuse')
      refuse(
        'DataX joins the columns of this id with nothing between them, so (1, 23) would overwrite (12, 3). Set "ambiguousIds": "datax" to keep those ids, as an index that DataX has filled needs. For a new index, set it to "hash"',
      );
    return { places, delimiter: delimiter || (ambiguous === 'hash' ? ',' : ''), ambiguous };
  };
  const key =
    keyOf(
      combined,
      combining?.combineFieldsValueSeparator?.trim() ? combining.combineFieldsValueSeparator : '-',
    ) ??
    keyOf(placesOf(names, 'primaryKeyInfo'), fieldDelimiter) ??
    keyOf(ofType('id')) ??
    keyOf(placesOf(sourceKey, "the source's key"), fieldDelimiter);

  const fields = columns.flatMap((option, place) => {
    if (METADATA.includes(option.type ?? '') || combined.includes(place)) return [];
    const from = schema[place];
    return { place, from, option, mapping: declaredMapping(option, mappingFor(from, options.round)) };
  });
  const seen = new Set<string>();
  for (const { option } of fields)
    if (seen.size === seen.add(option.name).size) refuse(`two columns are named "${option.name}"`);

  const partition = placesOf(options.esPartitionColumn?.map(({ name }) => name) ?? [], 'esPartitionColumn');
  const deletions = conditionsOf(options).map((condition) =>
    Object.entries(condition).map(([name, values]): [number, string[]] => [
      placesOf([name], 'deleteBy')[0],
      [values].flat().map((value) => (typeof value === 'string' ? value : JSON.stringify(value))),
    ]),
  );
  const versions = ofType('version');
  if (versions.length > (options.actionType === 'update' ? 0 : 1))
    refuse('a job can have one column of the type version, and none under the actionType update');
  const needsKey = [
    options.actionType !== 'index' && `the actionType ${options.actionType}`,
    deletions.length > 0 && 'deleteBy',
    versions.length > 0 && 'a version',
    options.sourceKey === 'required' && 'an upsert',
  ].find(Boolean);
  if (needsKey && !key)
    refuse(`${needsKey} needs an id. Give a column the type id, or set primaryKeyInfo (in a copy, --key)`);
  const routing = partition.length > 0 ? partition : ofType('routing');
  return { fields, key, routing, version: versions.at(0), deletions };
}

function conditionsOf({ deleteBy = [] }: Options): Condition[] {
  let conditions: unknown;
  try {
    conditions = typeof deleteBy === 'string' ? JSON.parse(deleteBy) : deleteBy;
  } catch (error) {
    refuse(`deleteBy is no JSON: ${messageOf(error)}`);
  }
  const isCondition = (one: unknown): boolean => one instanceof Object && Object.keys(one).length > 0;
  return Array.isArray(conditions) && conditions.every(isCondition)
    ? (conditions as Condition[])
    : refuse('deleteBy must be a list of conditions, each with at least one column');
}
