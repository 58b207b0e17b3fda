import { convertBatch, DataxError } from 'datax-ts/plugin';
import type { Batch, Cell, Logger, Rule, Schema, TaskContext } from 'datax-ts/plugin';
import type { Connection } from '../../common/mysql/connection.js';
import type { Field, RowHandler } from '../../common/mysql/driver.js';
import { BinaryRowDecoder } from './binary-row-decoder.js';
import { toColumn, TYPE } from './fields.js';
import { unmappedRule } from './legacy-text.js';
import type { QueryPlan } from './query-plan.js';
import { TextRowDecoder, type RowDecoder } from './row-decoder.js';
import { wireRules } from './wire-rules.js';

// A slow source still shows progress: rows wait no longer than this for their batch to fill.
const LONGEST_WAIT_MS = 1000;
// Warnings by which the server says that a selected value was cut, replaced or made NULL.
const ALTERING_WARNINGS = new Set(['1260', '1292', '1300', '1301', '1366', '1977', '3854']);

export interface ReadSettings {
  task: TaskContext;
  log: Logger;
  decodeText?: Rule;
}

/** One running query. It takes bytes from the socket only while its consumer is waiting for a batch. */
export class QueryReader {
  private fields: Field[] = [];
  private schema: Schema = [];
  private decoder?: RowDecoder;
  private readonly ready: Batch[] = [];
  private readonly started = performance.now();
  private wake = (): void => {};

  constructor(
    private readonly connection: Connection,
    private readonly plan: QueryPlan,
    private readonly settings: ReadSettings,
  ) {}

  async *batches(): AsyncIterable<Batch> {
    const { connection, plan, ready } = this;
    let ended = false;
    const result = connection.stream(plan.sql, plan.binary, (fields) => this.startResult(fields));
    const onEnd = (): void => {
      ended = true;
      this.wake();
    };
    result.then(onEnd, onEnd);

    while (!ended) {
      await this.moreRows();
      if (ready.length === 0 && !ended && this.decoder?.rowCount) ready.push(this.decoder.take());
      // Pausing restarts the watchdog, so a wait that brought nothing must not.
      if (ready.length === 0) continue;
      connection.pause();
      for (let batch; (batch = ready.shift());) yield this.toCanonical(batch);
      connection.resume();
    }
    const warningCount = await result;
    if (!this.decoder) throw new DataxError('SQL', 'the statement returns no rows: querySql must be a query');
    yield this.toCanonical(this.decoder.take());
    if (warningCount > 0) await this.passOnWarnings();
  }

  private moreRows(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, LONGEST_WAIT_MS);
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  private startResult(fields: Field[]): RowHandler {
    const { binary, accompanied } = this.plan;
    if (this.decoder) throw new DataxError('SQL', 'the query returns more than one result set');
    if (!binary && fields.some(({ columnType }) => columnType === TYPE.FLOAT)) {
      throw new DataxError(
        'SQL',
        'the server will not prepare this query, and would round its FLOAT values. Select them as column + 0e0',
      );
    }
    this.settings.task.trace('SQL_QUERY', performance.now() - this.started);
    this.fields = fields.slice(0, fields.length - accompanied.length);
    this.schema = this.fields.map(toColumn);
    const wireSchema = fields.map((field) =>
      field.columnType === TYPE.BIT ? { name: field.name, type: 'bytes' as const } : toColumn(field),
    );
    const decoder = (this.decoder = binary
      ? new BinaryRowDecoder(wireSchema, fields)
      : new TextRowDecoder(wireSchema));
    return (bytes, start, end) => {
      decoder.add(bytes, start, end);
      if (!decoder.full) return;
      this.ready.push(decoder.take());
      this.connection.pause();
      this.wake();
    };
  }

  private toCanonical(wire: Batch): Batch {
    const { zone, legacyText, accompanied } = this.plan;
    const { task, log, decodeText } = this.settings;
    const { zeroDatesAsNull } = this.connection.endpoint;
    const settings = {
      zone: zone?.fixedOffset === 0 ? undefined : zone?.offsetAt,
      zeroDatesAsNull,
      decodeText,
    };
    const columns = this.fields.map((field, index) => {
      const place = accompanied.indexOf(index);
      const companion =
        place < 0 ? undefined : (row: number): Cell => wire.cell(row, this.fields.length + place);
      return {
        rules: legacyText.includes(index)
          ? [unmappedRule(field.name, log, companion)]
          : wireRules(field, settings, companion),
      };
    });
    const { batch, rejected } = convertBatch(wire, this.schema, columns);
    for (const [row, rejection] of rejected) task.dirty(wire, row, rejection);
    return batch;
  }

  private async passOnWarnings(): Promise<void> {
    const warning = (await this.connection.query('SHOW WARNINGS')).find(({ Code }) =>
      ALTERING_WARNINGS.has(Code ?? ''),
    );
    if (warning)
      this.settings.log.warn(
        `The server warned while running the query: ${warning.Message} (${warning.Code})`,
      );
  }
}
