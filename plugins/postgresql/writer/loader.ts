import { convertBatch, type Batch } from 'datax-ts/plugin';
import {
  encodeLines,
  Isolation,
  type Loader,
  type Pairing,
  type Refusal,
  type WriterContext,
} from 'datax-ts/sql';
import type { Connection } from '../connection.js';
import { ServerError } from '../errors.js';
import { BinaryCopy, NeedsText } from './binary-copy.js';
import { columnRules, type Options } from './column-rules.js';
import { Sieve } from './sieve.js';
import { BEGIN, buildStatements, UNDO } from './statements.js';
import type { TargetTable } from './target-table.js';
import { toRefusal } from './verdicts.js';

const LINE_RULES = { hexPrefix: Buffer.from('\\\\x'), refusesNull: false };

export function createLoader(
  context: WriterContext<Options>,
  { money }: Connection,
  pairing: Pairing<TargetTable>,
): Loader<Connection> {
  const { schema, targets, policies, written } = pairing;
  const { mode } = context;
  const rules = targets.map((target, index) => {
    if (target.generated) return { rules: [] };
    const policy = policies[index];
    return {
      rules: columnRules(schema[index], target, policy, money, context.options),
      onNull: target.nullable ? policy.onNull : undefined,
    };
  });
  const { method, load, binaryLoad, probe } = buildStatements(pairing, mode);
  const encode = (owner: object, rows: Batch): Buffer =>
    encodeLines(owner, rows, written, LINE_RULES) as Buffer;
  const isolation = new Isolation();
  const binary = new BinaryCopy(pairing);
  let sieve: Sieve | undefined;

  /** Sends the rows at once, after the statements `begin`. Returns how many the server has dropped. */
  async function copy(connection: Connection, owner: object, begin: string, rows: Batch): Promise<number> {
    const encoded = binaryLoad && binary.encode(connection, owner, rows);
    const tags = encoded
      ? binary.copyIn(connection, begin + binaryLoad, encoded)
      : connection.copyIn(begin + load, encode(owner, rows));
    return droppedRows(await tags, rows, mode.verb === 'update');
  }

  return {
    method,
    probe: async (connection) => void (await connection.query(probe)),
    // After an error the server refuses all statements until UNDO, so no later flight gets in.
    sendAhead(connection, source, isFirst, slot) {
      if (isolation.isDense) return undefined;
      const { batch, rejected } = convertBatch(source, targets, rules);
      if (rejected.size > 0) return undefined;
      const dropped = copy(connection, slot, isFirst ? `${BEGIN}; ` : '', batch).catch((error: unknown) => {
        if (error instanceof NeedsText || (error instanceof ServerError && !error.transient))
          return undefined;
        throw error;
      });
      return { dropped, undo: () => connection.query(UNDO) };
    },
    async send(connection, source, isFirst) {
      const converted = convertBatch(source, targets, rules);
      const { batch, rejected } = converted;
      // BEGIN travels with the rows, which saves waiting for its answer.
      let begin = isFirst ? `${BEGIN}; ` : '';
      if (begin && (batch.rowCount === 0 || isolation.isDense)) {
        await connection.query(begin);
        begin = '';
      }
      const attempt = async (rows: Batch): Promise<Refusal | number> => {
        const copying = copy(connection, connection, begin, rows);
        begin = '';
        try {
          return await copying;
        } catch (error) {
          const refusal = error instanceof ServerError ? toRefusal(error.fields, pairing) : undefined;
          if (!refusal && !(error instanceof NeedsText)) throw error;
          await connection.query(UNDO);
          return refusal ?? attempt(rows);
        }
      };
      const dropped = await isolation.write(batch, {
        attempt,
        sift: (rows) => (sieve ??= new Sieve(pairing, mode, encode)).sift(connection, rows),
        reject: (row, rejection) => rejected.set(converted.sourceRow(row), rejection),
      });
      return { rejected, dropped };
    },
  };
}

/** An INSERT follows the COPY if that went into a temporary table. An upsert counts its rows only if it could lose any. */
function droppedRows(tags: string[], { rowCount }: Batch, upserts: boolean): number {
  const countOf = (verb: RegExp): number =>
    Number(
      tags
        .findLast((tag) => verb.test(tag))
        ?.split(' ')
        .at(-1) ?? 0,
    );
  return Math.max(0, (upserts ? countOf(/^SELECT /) : rowCount) - countOf(/^(COPY|INSERT) /));
}
