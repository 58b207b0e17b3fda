// The reader's `column`: the keys of a message's JSON object, and the parts of the message itself.

import { isUtf8 } from 'node:buffer';
import {
  BadValue,
  chooseCast,
  DataxError,
  instantText,
  type Cell,
  type Column,
  type ColumnSettings,
  type Json,
  type Rule,
} from 'datax-ts/plugin';
import { isChosenByName, looseName, parseColumnSpecs, spellingsOf, type ColumnSpec } from 'datax-ts/files';
import type { Messages } from '../record-batches.js';

const METAS = { key: 'string', value: 'string', partition: 'long', offset: 'long', timestamp: 'instant' };
type Meta = keyof typeof METAS;

/** The last that a Date can spell with four digits. */
const LAST_TIME = Date.UTC(10_000, 0) - 1;

export type MessageFormat = 'json' | 'text' | 'bytes';

export interface Field {
  /** The entry as the JSON Lines format takes it. For a part of the message, that is a constant which holds its place. */
  entry: Json;
  spec: ColumnSpec;
  meta?: Meta;
}

/** The messages that are being turned into rows, and the message of each row. */
export interface Current {
  messages: Messages;
  partition: number;
  messageOf(row: number): number;
}

export const isObject = (entry: Json): entry is Record<string, Json> =>
  typeof entry === 'object' && entry !== null && !Array.isArray(entry);

export const isKeyOfObject = ({ spec }: Field): boolean => isChosenByName(spec);

/** Undefined stands for every key. */
export function fieldsOf(
  column: Json[],
  format: MessageFormat,
  warn: (message: string) => void,
): Field[] | undefined {
  const isStar = column.length === 1 && column[0] === '*';
  if (isStar && format === 'json') return undefined;
  const given: Json[] = isStar ? [{ meta: 'value' }] : column;
  const metas = given.map((entry, place) => {
    if (!isObject(entry)) return undefined;
    if ('index' in entry)
      throw new DataxError(
        'CONFIG',
        `column[${place}] has an index, but the keys of a message are chosen by name`,
      );
    if (!('meta' in entry)) return undefined;
    const meta = (Object.keys(METAS) as Meta[]).find((known) => known === entry.meta);
    if (meta && !('value' in entry)) return meta;
    throw new DataxError(
      'CONFIG',
      `column[${place}] must have no value, and one of these as its meta: ${Object.keys(METAS).join(', ')}`,
    );
  });
  const entries = given.map((entry, place): Json => {
    const meta = metas[place];
    if (!meta || !isObject(entry)) return entry;
    const own = Object.entries(entry).filter(([key]) => key !== 'meta');
    const type = meta === 'value' && format === 'bytes' ? 'bytes' : METAS[meta];
    return { name: meta, type, ...Object.fromEntries(own), value: '' };
  });
  const fields = (parseColumnSpecs(entries, warn) ?? []).map((spec, place) => ({
    spec,
    meta: metas[place],
    entry: isChosenByName(spec) ? entries[place] : { name: spec.name ?? `column${place}`, value: '' },
  }));
  const keyed = fields.find(isKeyOfObject);
  if (keyed && format !== 'json')
    throw new DataxError(
      'CONFIG',
      `"${keyed.spec.name}" names a key of a JSON object, and the format is ${format}. The message itself is {"meta": "value"}`,
    );
  return fields;
}

/** The keys that the job needs and that are not among these, in any case or under an alias. */
export function lackingAmong(keys: string[], fields: Field[]): string[] {
  const known = new Set(keys.map(looseName));
  return fields
    .map(({ spec }) => spec)
    .filter(isChosenByName)
    .filter((spec) => !spec.isOptional && !spellingsOf(spec).some((name) => known.has(looseName(name))))
    .map(({ name }) => name);
}

/** The rules that fill a column which is no key of the object, and cast it. */
export function rulesOf(
  { spec, meta }: Field,
  column: Column,
  current: Current,
  settings: ColumnSettings,
): Rule[] {
  const { name } = column;
  const text: Column = { name, type: 'string', format: spec.format, numberFormat: spec.numberFormat };
  const from = (source: Column, cellOf: (message: number) => Cell): Rule[] => [
    (_bytes, _start, _end, row) => cellOf(current.messageOf(row)),
    ...chooseCast(source, column, settings),
  ];
  switch (meta) {
    case undefined:
      return from(text, () => spec.value ?? null);
    case 'partition':
      return from({ name, type: 'long' }, () => String(current.partition));
    case 'offset':
      return from({ name, type: 'long' }, (message) => String(current.messages.offsets[message]));
    case 'timestamp':
      return from({ name, type: 'date', temporal: 'instant' }, timeCells(current));
    default:
      if (column.type === 'bytes') return from(column, (message) => current.messages[meta](message));
      return from(text, (message) => {
        const bytes = current.messages[meta](message);
        if (bytes && !isUtf8(bytes))
          throw new BadValue(`the ${meta} is not UTF-8. Read it with the type bytes`);
        return bytes;
      });
  }
}

/** Most messages have the time of the one before. */
function timeCells(current: Current): (message: number) => Cell {
  let lastTime = -1;
  let lastCell: Cell = null;
  return (message) => {
    const time = current.messages.times[message];
    if (time === lastTime) return lastCell;
    if (time > LAST_TIME) throw new BadValue(`the timestamp ${time} lies after the year 9999`);
    lastTime = time;
    lastCell = time < 0 ? null : instantText(new Date(time));
    return lastCell;
  };
}
