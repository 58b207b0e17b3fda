import { DataxError, toFailure } from '../../errors.js';
import { addTime, noTransformed, type TaskStats } from '../../report/task-stats.js';
import { checkedColumns } from '../../loader/adapters.js';
import type { PluginSpec } from '../../loader/catalog.js';
import type { Transformer } from '../../sdk/plugin/extensions.js';
import type { PluginHost } from '../../loader/plugin-host.js';
import { Batch } from '../../record/batch.js';
import type { Schema } from '../../record/column.js';
import { BadValue } from '../../record/convert.js';
import { RowPacker, type ReportDirty, type Row } from '../../record/row-packer.js';

/** One transformer of a job, on one thread. */
class Stage {
  private readonly outputs = new WeakMap<Schema, Schema | undefined>();

  constructor(
    private readonly name: string,
    private readonly plugin: Transformer,
    private readonly packer: RowPacker,
  ) {
    if (!plugin.row && !plugin.batch)
      throw new DataxError('PLUGIN', `${name}: a transformer must have a "row" or a "batch" method`);
  }

  columns(input: Schema): Schema | undefined {
    if (!this.outputs.has(input)) {
      const output = this.step('columns', () => {
        const given = this.plugin.columns ? this.plugin.columns(input) : input;
        return given && checkedColumns(given);
      });
      this.outputs.set(input, output);
    }
    return this.outputs.get(input);
  }

  /** It takes over the batch. */
  apply(batch: Batch, report: ReportDirty): Batch {
    const { name, plugin } = this;
    const dirty: ReportDirty = (of, row, rejection) =>
      report(of, row, { ...rejection, reason: `${name}: ${rejection.reason}` });
    const columns = this.columns(batch.schema);
    const result = plugin.batch
      ? this.step('batch', () => plugin.batch?.(batch, dirty))
      : this.step('row', () => this.byRows(batch, columns, dirty));
    if (!(result instanceof Batch)) throw new DataxError('PLUGIN', `${name}, batch: it must return a Batch`);
    if (result.memory !== batch.memory) batch.memory.release();
    return result;
  }

  private byRows(batch: Batch, columns: Schema | undefined, dirty: ReportDirty): Batch {
    const { schema, origin } = batch;
    const rows: Row[] = [];
    const kept: number[] = [];
    const inputs = [...batch.rows()];
    for (const [index, cells] of inputs.entries()) {
      try {
        const row = this.plugin.row?.([...cells], schema);
        if (row === null) continue;
        if (!Array.isArray(row))
          throw new DataxError('PLUGIN', 'it must return the row as an array, at once, or null to drop it');
        // It may use the same array for the next row.
        rows[kept.push(index) - 1] = [...(row as Row)];
      } catch (error) {
        if (!(error instanceof BadValue)) throw error;
        dirty(batch, index, { reason: error.message });
      }
    }
    const output = columns ?? this.packer.infer(rows);
    const keepsType = output.map(
      ({ type, temporal }, column) => type === schema[column]?.type && temporal === schema[column].temporal,
    );
    const isUntouched = (row: number, column: number): boolean =>
      keepsType[column] && rows[row][column] === inputs[kept[row]][column];
    return this.packer.pack(output, rows, dirty, origin && ((row) => origin(kept[row])), isUntouched);
  }

  private step<T>(step: string, work: () => T): T {
    try {
      return work();
    } catch (error) {
      const { code, message } = toFailure(error);
      throw new DataxError(code, `${this.name}, ${step}: ${message}`, {
        schemaMismatch: error instanceof DataxError && error.schemaMismatch,
      });
    }
  }
}

/** A job's transformers, in order. */
export class Transformers {
  private constructor(private readonly stages: Stage[]) {}

  /** Undefined if there are none. */
  static async create(specs: PluginSpec[], host: PluginHost): Promise<Transformers | undefined> {
    const stages = [];
    for (const spec of specs)
      stages.push(
        new Stage(spec.name, await host.get<Transformer>(spec), new RowPacker(host.columnSettings)),
      );
    return stages.length > 0 ? new Transformers(stages) : undefined;
  }

  /** What the writer gets for these schemas, as far as that is known. */
  columns(schemas: Schema[]): Schema[] {
    return this.stages.reduce(
      (known, stage) =>
        known.flatMap((schema) => {
          const table = schema.at(0)?.table;
          const output = stage.columns(schema)?.map((column) => ({ ...column, table })) ?? [];
          return output.length > 0 ? [output] : [];
        }),
      schemas,
    );
  }

  /** It takes over the batch, and keeps its position. As in DataX, a filtered row also counts as a success. */
  apply(batch: Batch, report: ReportDirty, stats: TaskStats): Batch {
    const [started, { position, rowCount }] = [performance.now(), batch];
    let failed = 0;
    const dirty: ReportDirty = (...rejected) => {
      failed++;
      report(...rejected);
    };
    // Other slices of the reader's batch may share its table of offsets.
    const shared = batch.offsets.buffer;
    for (const stage of this.stages) {
      if (batch.rowCount === 0) break;
      const { memory, offsets } = batch;
      batch = stage.apply(batch, dirty);
      // Each stage makes its own table, and a step for each column would otherwise hold them all.
      if (offsets.buffer !== shared && offsets.buffer !== batch.offsets.buffer)
        memory.recycleOffsets(offsets);
    }
    const counts = (stats.transformed ??= noTransformed());
    counts.succeeded += rowCount - failed;
    counts.failed += failed;
    counts.filtered += rowCount - failed - batch.rowCount;
    addTime(stats.phases, 'TRANSFORMER_TIME', performance.now() - started);
    return batch.withPosition(position);
  }
}
