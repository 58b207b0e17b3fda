// Turns rows into the lines of a bulk request.

import { createHash, randomBytes } from 'node:crypto';
import { firstInstant, JsonLinesEncoder, JsonObjectScanner, toBase64, toIsoInstant } from 'datax-ts/files';
import {
  BadValue,
  chooseCast,
  convertBatch,
  DataxError,
  secondsOf,
  type Batch,
  type Column,
  type ColumnRules,
  type Rejection,
  type Rule,
  type Schema,
} from 'datax-ts/plugin';
import type { Index } from './cluster.js';
import { Items, type Address } from './items.js';
import type { Key, Layout, Options } from './layout.js';
import { lookUp } from './mappings.js';
import { inTurn, type Policy } from './policy.js';
import { Values } from './values.js';

const MOST_ID_BYTES = 512;
const NEWLINE = 0x0a;
const COMMA = 0x2c;
const MAY_HASH =
  'Set "ambiguousIds" to "hash" for an id of its own, or to "datax" for the one that DataX gives';

/** Numbers the rows that have no key, so that sending one again repeats nothing. No other series has the same ids. */
export class IdSeries {
  static readonly PATTERN = /^dx[\w-]{16}\.[\da-z]+$/;
  next = 0;

  constructor(readonly name = `dx${randomBytes(12).toString('base64url')}`) {}

  idAt(number: number): string {
    return `${this.name}.${number.toString(36)}`;
  }
}

/**
 * A key's id. It is DataX's wherever no other key can have that, which holds if no value is NULL and only the last has a
 * character of the delimiter. Undefined if the row is to get a new id, as a NULL does in DataX.
 */
export function idOf(parts: (string | null)[], { delimiter, ambiguous }: Key): string | undefined {
  const id = parts.length === 1 ? (parts[0] ?? '') : parts.join(delimiter);
  const fits = id !== '' && (id.length * 3 <= MOST_ID_BYTES || Buffer.byteLength(id) <= MOST_ID_BYTES);
  if (parts.length === 1 && parts[0] === null) {
    if (ambiguous === 'datax') return undefined;
    throw new BadValue(
      'its id is NULL. With "ambiguousIds": "datax", each run adds such a row under a new id',
    );
  }
  const isUnclear = (part: string | null, at: number): boolean =>
    part === null || (at < parts.length - 1 && [...delimiter].some((sign) => part.includes(sign)));
  if (fits && (ambiguous === 'datax' || !parts.some(isUnclear))) return id;
  if (ambiguous === 'hash') return createHash('sha256').update(JSON.stringify(parts)).digest('hex');
  throw new BadValue(
    fits
      ? `its key has a NULL or the delimiter in it, so another key may give the same id. ${MAY_HASH}`
      : `an id must have 1 to ${MOST_ID_BYTES} bytes. With "ambiguousIds": "hash", it is replaced by its hash`,
  );
}

export interface Encoded {
  /** They last until the next batch is encoded. */
  items: Items;
  rejected: Map<number, Rejection>;
  /** One for each item with a value that the index has yet to map. */
  probes: Items;
}

/** Encodes the rows of one schema for an index, as its mapping stands. */
export class Documents {
  private readonly values: Values;
  private readonly items = new Items();
  private readonly encoder = new JsonLinesEncoder('\n');
  private readonly scanner = new JsonObjectScanner();
  /** The fields come first, and then the columns that are needed as text. */
  private readonly places: number[];
  private readonly schema: Column[] = [];
  private readonly rules: ColumnRules[] = [];
  private readonly textPlaces = new Map<number, number>();

  constructor(
    source: Schema,
    private readonly layout: Layout,
    index: Pick<Index, 'mappings' | 'settings'>,
    private readonly options: Options,
    policy: Policy,
  ) {
    const { fields, key, routing, version, deletions } = layout;
    const ignoreAbove =
      index.settings['index.mapping.ignore_above'] ??
      (index.settings['index.mode'] === 'logsdb' ? 8191 : undefined);
    this.values = new Values(
      policy,
      options.splitter,
      ignoreAbove === undefined ? undefined : Number(ignoreAbove),
    );
    for (const field of fields) {
      const found = lookUp(index.mappings, field.option.name);
      if (found === 'refuses')
        throw new DataxError(
          'SCHEMA',
          `the index has no field "${field.option.name}", and its mapping is strict`,
          { schemaMismatch: true },
        );
      const mapping = typeof found === 'object' ? found : field.mapping;
      const { column, rules } = this.values.encodingOf(field, mapping, found === 'maps');
      this.schema.push(column);
      this.rules.push({ rules });
    }
    this.places = fields.map(({ place }) => place);
    const tested = deletions.flat().map(([place]) => place);
    for (const place of new Set([...(key?.places ?? []), ...routing, ...tested, version ?? []].flat())) {
      this.textPlaces.set(place, this.places.push(place) - 1);
      this.schema.push({ name: source[place].name, type: 'string' });
      this.rules.push({
        rules: this.textRules(source[place], key?.places.includes(place) ? key : undefined, policy),
      });
    }
  }

  /** `version` is for rows without a key. */
  encode(source: Batch, series: IdSeries, version?: string): Encoded {
    const { length: width } = this.layout.fields;
    const { unmappedRows } = this.values;
    unmappedRows.clear();
    const converted = convertBatch(source.pick(this.places), this.schema, this.rules);
    const { batch, rejected } = converted;
    const encoded: Encoded = { items: this.items, rejected, probes: new Items() };
    this.items.clear();
    if (batch.rowCount === 0) return encoded;
    const lines =
      width > 0
        ? this.encoder.encode(batch.pick([...this.layout.fields.keys()]))
        : Buffer.from('{}\n'.repeat(batch.rowCount));
    for (let row = 0, start = 0; row < batch.rowCount; row++) {
      const lineEnd = lines.indexOf(NEWLINE, start);
      const end = this.options.enableWriteNull ? lineEnd : this.dropNulls(lines, start, lineEnd);
      const sourceRow = converted.sourceRow(row);
      try {
        const address = this.addressOf(batch, row, series, version);
        encoded.items.add(sourceRow, address, lines, start, end);
        if (unmappedRows.size > 0 && unmappedRows.has(sourceRow) && address.action !== 'delete')
          encoded.probes.add(sourceRow, { ...address, action: 'probe' }, lines, start, end);
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        rejected.set(sourceRow, { reason: error.message });
      }
      start = lineEnd + 1;
    }
    return encoded;
  }

  /** Under `*` there are no ids of DataX to match, so they depend on no setting. */
  private textRules(from: Column, key: Key | undefined, { settings }: Policy): Rule[] {
    const isFree = this.options.column.includes('*');
    if (isFree && from.type === 'bytes') return [toBase64];
    if (isFree && from.temporal === 'instant') return [toIsoInstant];
    if (isFree) return [];
    const cast = chooseCast(from, { name: from.name, type: 'string' }, settings);
    if (!key || key.ambiguous === 'datax' || from.temporal !== 'instant') return cast;
    const toClock = inTurn(cast);
    const toOwnText: Rule = (bytes, start, end, row) => {
      const instant = secondsOf(bytes, start, end);
      const isRepeated =
        !Number.isNaN(instant) && instant > firstInstant(settings.zone, instant + settings.zone(instant));
      if (!isRepeated) return toClock(bytes, start, end, row);
      if (key.ambiguous === 'hash') return toIsoInstant(bytes, start, end, row);
      throw new BadValue(
        `the clocks show this time twice, so an earlier key may give the same id. ${MAY_HASH}`,
      );
    };
    return [toOwnText];
  }

  private addressOf(batch: Batch, row: number, series: IdSeries, keylessVersion?: string): Address {
    const { key, routing } = this.layout;
    const route = routing.length > 0 ? this.textsAt(batch, row, routing).join('') : '';
    const version = key ? this.versionOf(batch, row) : keylessVersion;
    return {
      action: this.isDeletion(batch, row) ? 'delete' : this.options.actionType,
      id: (key && idOf(this.textsAt(batch, row, key.places), key)) ?? series.idAt(series.next++),
      routing: route || undefined,
      version,
    };
  }

  private textAt(batch: Batch, row: number, place: number): string | null {
    return batch.cell(row, this.textPlaces.get(place) as number) as string | null;
  }

  private textsAt(batch: Batch, row: number, places: number[]): (string | null)[] {
    return places.map((place) => this.textAt(batch, row, place));
  }

  private isDeletion(batch: Batch, row: number): boolean {
    const { deletions } = this.layout;
    if (deletions.length === 0) return false;
    const meets = ([place, texts]: [number, (string | null)[]]): boolean =>
      texts.includes(this.textAt(batch, row, place));
    return deletions.some((condition) => condition.every(meets));
  }

  private versionOf(batch: Batch, row: number): string | undefined {
    const { version } = this.layout;
    const number = version === undefined ? null : this.textAt(batch, row, version);
    if (number !== null && !(/^(0|[1-9]\d*)$/.test(number) && BigInt(number) < 2n ** 63n))
      throw new BadValue('a version must be a whole number from 0 to 2^63 - 1');
    return number ?? undefined;
  }

  /** Closes a line up over its null members, and gives its new end. */
  private dropNulls(lines: Buffer, start: number, end: number): number {
    const { keys, values } = this.scanner;
    if (!lines.subarray(start, end).includes(':null') || !this.scanner.scan(lines, start, end)) return end;
    let to = start + 1;
    for (let member = 0; member < keys.count; member++) {
      if (values.spans[member * 2] < 0) continue;
      // A key's span leaves out its quotes.
      const memberEnd = member + 1 < keys.count ? keys.spans[member * 2 + 2] - 2 : end - 1;
      if (to > start + 1) lines[to++] = COMMA;
      to += lines.copy(lines, to, keys.spans[member * 2] - 1, memberEnd);
    }
    return to + lines.write('}', to);
  }
}
