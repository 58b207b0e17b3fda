import { JsonLinesEncoder } from 'datax-ts/files';
import {
  BadValue,
  convertBatch,
  DataxError,
  textRule,
  type Batch,
  type ColumnRules,
  type Rule,
  type Schema,
} from 'datax-ts/plugin';
import {
  columnRules,
  losesDigits,
  type Loader,
  type Pairing,
  type Refuse,
  type Sent,
  type TargetColumn,
  type Types,
} from 'datax-ts/sql';
import { syntax, type System } from '../front-end.js';
import type { LoadSettings } from './load-props.js';
import type { LoadSession } from './session.js';

export interface LoaderSettings {
  system: System;
  types: Types;
  settings: LoadSettings;
  /** A load that no token holds back ends at these sizes. */
  most: { rows: number; bytes: number };
}

const FORMAT = { format: 'json', max_filter_ratio: '0' };
const OWN_HEADERS = { doris: { read_json_by_line: 'true' }, starrocks: { ignore_json_size: 'true' } };
const OTHER_TYPES = '. Have the server compute it from text, with an expression in loadProps.columns';
const JSON_VALUES = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.eE+-]*)/g;
const ESCAPES = /\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f])|.)/gi;

const toHex: Rule = (bytes, start, end) => bytes.toString('hex', start, end);

const requireJson = textRule((text) => {
  try {
    JSON.parse(text);
  } catch {
    throw new BadValue('the column is json, which cannot hold text that is no JSON');
  }
  if ([...text.matchAll(ESCAPES)].some(([, loneSurrogate]) => loneSurrogate))
    throw new BadValue('the column is json, which cannot hold half of a surrogate pair');
  return undefined;
});

/** Checks rows, and adds them to a session's load as JSON Lines. Each value is a string or `null`, so no parser rounds it. */
export class StreamLoader implements Loader<LoadSession> {
  readonly method = 'Stream Load';
  private readonly encoder = new JsonLinesEncoder('\n');
  private readonly rules: ColumnRules[];
  private readonly fields: Schema;
  private readonly headers: Record<string, string>;

  constructor(
    private readonly pairing: Pairing,
    private readonly given: LoaderSettings,
  ) {
    const { table, schema, targets, policies, mode } = pairing;
    const { system, types, settings } = given;
    if (mode.verb !== 'insert')
      throw new DataxError(
        'CONFIG',
        `${system}writer has no writeMode but insert. The table's own key decides whether a row replaces another`,
      );
    this.rules = targets.map((target, index) => {
      if (target.generated) return { rules: [] };
      const checks = columnRules(schema[index], target, types.of(target, OTHER_TYPES), policies[index]);
      return { ...checks, rules: [...checks.rules, ...ownRules(target, policies[index].refuse)] };
    });
    const names: string[] = [];
    const conversions: string[] = [];
    this.fields = targets.map((target) => {
      const input = `datax_${table.columns.indexOf(target)}`;
      const expression = conversionOf(target, input, system);
      const name = expression || target.generated ? input : target.name;
      if (!target.generated) names.push(syntax.quoteName(name));
      if (expression) conversions.push(`${syntax.quoteName(target.name)}=${expression}`);
      return { name, type: 'string' };
    });
    // JSON goes by names, so rows with their columns in another order can share a load.
    const columns = [...names.sort(), ...conversions.sort(), ...settings.derived.map(({ sql }) => sql)].join(
      ',',
    );
    const headers = Object.entries({ ...settings.headers, ...FORMAT, ...OWN_HEADERS[system], columns });
    this.headers = Object.fromEntries(headers.map(([name, value]) => [name, value.replace(/[\r\n]/g, ' ')]));
  }

  /** Asking about a label tests `loadUrl`, the login and the database, and changes nothing. */
  async probe(session: LoadSession): Promise<void> {
    await session.cluster.outcomeOf(session.placeOf(this.pairing.table.name), 'datax_check');
  }

  async send(session: LoadSession, source: Batch): Promise<Sent> {
    const { table, targets, tokenScope } = this.pairing;
    const { most } = this.given;
    const { body } = session;
    const { batch, rejected } = convertBatch(source, targets, this.rules);
    const hasOtherColumns = body.rows > 0 && session.load?.headers.columns !== this.headers.columns;
    if (hasOtherColumns && tokenScope !== undefined)
      throw new DataxError(
        'SCHEMA',
        'the rows of one load must have the same columns. List them in the reader\'s "column"',
      );
    const isFull = body.rows + batch.rowCount > most.rows || body.length >= most.bytes;
    if (tokenScope === undefined && (hasOtherColumns || isFull)) await session.flush();
    session.load = { place: session.placeOf(table.name), headers: this.headers };
    if (batch.rowCount > 0)
      body.add(this.encoder.encode(convertBatch(batch, this.fields, []).batch), batch.rowCount);
    return { rejected, dropped: 0 };
  }
}

/** JSON has no bytes, and StarRocks would store a string in a JSON column as a string. */
function conversionOf({ type, meaning }: TargetColumn, input: string, system: System): string | undefined {
  if (type === 'bytes') return `to_binary(${input},'hex')`;
  return meaning === 'json' && system === 'starrocks' ? `parse_json(${input})` : undefined;
}

function ownRules({ type, meaning }: TargetColumn, refuse: Refuse | undefined): Rule[] {
  if (type === 'bytes') return [toHex];
  if (meaning !== 'json') return [];
  const rounding = refuse?.('its numbers are rounded to 64 bits', (bytes, start, end) =>
    [...bytes.toString('utf8', start, end).matchAll(JSON_VALUES)].some(
      ([, number]) => number && isRounded(number),
    ),
  );
  return rounding ? [requireJson, rounding] : [requireJson];
}

function isRounded(number: string): boolean {
  if (/^-?\d+$/.test(number)) return BigInt.asIntN(64, BigInt(number)) !== BigInt(number);
  return !Number.isFinite(Number(number)) || losesDigits(number);
}
