import { convertBatch, type Batch, type Schema } from 'datax-ts/plugin';
import { outputOf } from '../../common/kernel/output-buffer.js';
import type { Connection } from '../../common/postgresql/connection.js';
import { ServerError } from '../../common/postgresql/errors.js';
import type { Loader } from '../../common/rdbms/writer/dialect.js';
import { writeIsolating, type Refusal } from '../../common/rdbms/writer/isolate.js';
import type { WriterContext } from '../../common/rdbms/writer/options.js';
import { encodeLines } from '../../common/rdbms/writer/tab-lines.js';
import { writtenColumns, type TargetColumn } from '../../common/rdbms/writer/target-table.js';
import { columnRules, type Options } from './column-rules.js';
import { BEGIN, buildStatements, UNDO } from './statements.js';
import type { TargetTable } from './target-table.js';
import { toRefusal } from './verdicts.js';

const LINE_RULES = { hexPrefix: Buffer.from('\\\\x'), refusesNull: false };

export function createLoader(
  context: WriterContext<Options>,
  { money }: Connection,
  table: TargetTable,
  schema: Schema,
  targets: TargetColumn[],
): Loader<Connection> {
  const mode = context.mode;
  const columns = writtenColumns(targets);
  const rules = targets.map((target, index) => ({
    rules: target.generated ? [] : columnRules(schema[index], target, money, context),
  }));
  const { method, load, probe } = buildStatements(
    table,
    columns.map(({ target }) => target),
    mode,
  );

  return {
    method,
    probe: async (connection) => void (await connection.query(`${BEGIN}; ${probe}`)),
    async send(connection, source, isFirst) {
      const converted = convertBatch(source, targets, rules);
      const { batch, rejected } = converted;
      if (isFirst && batch.rowCount === 0) await connection.query(BEGIN);
      let skipped = 0;
      let attempts = 0;
      const attempt = async (rows: Batch): Promise<Refusal | undefined> => {
        try {
          const tags = await connection.copyIn(
            // BEGIN travels with the rows, which saves waiting for its answer.
            attempts++ === 0 && isFirst ? `${BEGIN}; ${load}` : load,
            encodeLines(outputOf(connection), rows, columns, LINE_RULES) as Buffer,
          );
          if (mode.verb !== 'update') skipped += rows.rowCount - storedRows(tags);
          return undefined;
        } catch (error) {
          const refusal = error instanceof ServerError ? toRefusal(error.fields, table) : undefined;
          if (!refusal) throw error;
          await connection.query(UNDO);
          return refusal;
        }
      };
      await writeIsolating(
        0,
        batch.rowCount,
        (from, to) => attempt(batch.slice(from, to)),
        (row, rejection) => rejected.set(converted.sourceRow(row), rejection),
      );
      return { rejected, skipped };
    },
  };
}

/** An INSERT follows the COPY if that went into a temporary table. */
function storedRows(tags: string[]): number {
  return Number(
    tags
      .findLast((tag) => /^(COPY|INSERT) /.test(tag))
      ?.split(' ')
      .at(-1),
  );
}
