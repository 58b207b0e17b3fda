import {
  convertOrReport,
  DataxError,
  type Batch,
  type Cell,
  type Rule,
  type Schema,
  type TaskContext,
} from 'datax-ts/plugin';
import { RowStream, TextRowDecoder, type RowReceiver } from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import type { Field } from '../driver.js';
import { BinaryRowDecoder } from './binary-row-decoder.js';
import { toColumn, toSourceColumn, TYPE } from './fields.js';
import { isCutInText } from './floats.js';
import { assertMapped, unmappedRule } from './legacy-text.js';
import { planQuery, type QueryPlan } from './query-plan.js';
import { assertUnaltered } from './warnings.js';
import { wireRules } from './wire-rules.js';

interface ReadSettings {
  task: TaskContext;
  asDatax?: boolean;
  decodeText?: Rule;
  charsets?: (string | null)[];
}

export async function* readQuery(
  connection: Connection,
  sql: string,
  settings: ReadSettings,
): AsyncIterable<Batch> {
  const plan = await planQuery(connection, sql, !settings.decodeText, settings.charsets);
  yield* new QueryReader(connection, plan, settings).batches();
}

/** One running query. */
class QueryReader {
  private fields: Field[] = [];
  private schema: Schema = [];
  /** The names, by index, of the fields with a "?" that no companion vouches for. */
  private readonly unconfirmed = new Map<number, string>();
  private readonly started = performance.now();

  constructor(
    private readonly connection: Connection,
    private readonly plan: QueryPlan,
    private readonly settings: ReadSettings,
  ) {}

  async *batches(): AsyncIterable<Batch> {
    const { connection, plan } = this;
    const rows = new RowStream(connection);
    const warningCount = connection.stream(plan.sql, plan.binary, (fields) => this.startResult(rows, fields));
    for await (const batch of rows.batches(warningCount)) yield this.toCanonical(batch);
    const count = await warningCount;
    if (count > 0) await assertUnaltered(connection, plan.sql, this.fields, count);
    await assertMapped(connection, plan.sql, this.fields.length + plan.accompanied.length, this.unconfirmed);
  }

  private startResult(rows: RowStream, fields: Field[]): RowReceiver {
    const { binary, accompanied, zone, legacyText, asStored } = this.plan;
    this.fields = fields.slice(0, fields.length - accompanied.length);
    this.plan.assertCurrent(this.fields);
    if (!binary && fields.some(isCutInText)) {
      throw new DataxError(
        'SQL',
        'the server will not prepare this query, and would round its FLOAT values. Select them as column + 0e0',
      );
    }
    this.settings.task.trace('SQL_QUERY', performance.now() - this.started);
    this.schema = this.fields.map((field, index) => {
      const column = toSourceColumn(field, this.settings.asDatax);
      if (column.temporal === 'instant') return { ...column, sessionZone: zone?.rules };
      return asStored.includes(index) ? { ...column, type: 'bytes', charset: legacyText.get(index) } : column;
    });
    const wireSchema = fields.map((field) =>
      field.columnType === TYPE.BIT ? { name: field.name, type: 'bytes' as const } : toColumn(field),
    );
    return rows.decodeWith(
      binary ? new BinaryRowDecoder(wireSchema, fields) : new TextRowDecoder(wireSchema),
    );
  }

  private toCanonical(wire: Batch): Batch {
    const { zone, legacyText, accompanied, asStored } = this.plan;
    const { task, decodeText } = this.settings;
    const { zeroDates } = this.connection.endpoint;
    const settings = {
      zone: zone?.offsetAt,
      zeroDates,
      decodeText,
    };
    const columns = this.fields.map((field, index) => {
      const place = accompanied.indexOf(index);
      const companion =
        place < 0 ? undefined : (row: number): Cell => wire.cell(row, this.fields.length + place);
      if (asStored.includes(index))
        return { rules: [((_, __, ___, row) => companion?.(row)) satisfies Rule] };
      if (!legacyText.has(index)) return { rules: wireRules(field, settings, companion) };
      const hasUnmapped = (row: number): boolean => {
        if (companion) return companion(row) !== '0';
        this.unconfirmed.set(index, field.name);
        return false;
      };
      return { rules: [unmappedRule(hasUnmapped)] };
    });
    return convertOrReport(wire, this.schema, columns, task);
  }
}
