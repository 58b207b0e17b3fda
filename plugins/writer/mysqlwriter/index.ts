import { DataxError, defineWriter, messageOf } from 'datax-ts/plugin';
import { Server } from '../../common/mysql/server.js';
import { abbreviate } from '../../common/mysql/sql-text.js';
import { reshapedTables, withTable } from './hook-sql.js';
import { parseWriteMode, type Options } from './options.js';
import { TableWriter } from './table-writer.js';
import { Targets, type TargetKey } from './targets.js';

export default defineWriter<Options, TargetKey>((context) => {
  const { options, log, signal } = context;
  const targets = new Targets(context);
  const sharded = targets.tables.length > 1;
  let repeatable = false;

  /** Runs on a connection of its own, as the server sets it up: not in our strict mode, and with autocommit. */
  async function runHook(hook: 'preSql' | 'postSql'): Promise<void> {
    if (options[hook].length === 0) return;
    for (const target of targets.chosen) {
      const server = new Server(
        target.server.endpoint,
        { statements: sharded && hook === 'preSql' ? options.session : [] },
        log,
      );
      try {
        await server.use(signal, async (connection) => {
          for (const sql of options[hook].map((template) => withTable(template, target.table))) {
            log.info(`Running ${hook}: ${abbreviate(sql)}`);
            await connection.query(sql);
          }
          await connection.query('COMMIT');
        });
      } catch (error) {
        throw error instanceof DataxError
          ? new DataxError(error.code, `${hook} failed: ${messageOf(error)}`)
          : error;
      } finally {
        target.forget();
        await server.close();
      }
    }
  }

  return {
    async check(schemas) {
      await targets.choose();
      repeatable = true;
      let first: string | undefined;
      for (const target of targets.chosen) {
        const checked = await target.check(schemas);
        repeatable &&= checked.repeatable;
        const names = checked.columns.map(({ name }) => name.toLowerCase()).join(', ');
        if (names === (first ??= names)) continue;
        const difference = `${target.table} has the columns (${names}), but ${targets.tables[0]} has (${first})`;
        throw new DataxError('SCHEMA', `${difference}. List the columns by name instead of "*"`);
      }
    },
    reshapes(tables) {
      const reshaped = targets.tables.flatMap((table) =>
        options.preSql.flatMap((sql) => reshapedTables(withTable(sql, table))),
      );
      return tables.some((table) => reshaped.includes(table.toLowerCase()));
    },
    repeatable: () => repeatable,
    needsOrder: () => sharded || parseWriteMode(options.writeMode) !== 'insert',
    prepare: () => (sharded ? undefined : runHook('preSql')),
    async targets(taskCount) {
      const { keys } = targets;
      if (!sharded) return Array.from({ length: taskCount }, () => keys[0]);
      if (taskCount !== keys.length) {
        throw new DataxError(
          'CONFIG',
          `${keys.length} tables need as many reader tasks, one for each, but the reader made ${taskCount}`,
        );
      }
      // Only now is it certain that the tables will be filled again.
      await runHook('preSql');
      return keys;
    },
    async open(task, key) {
      const target = targets.get(key);
      return new TableWriter(target, task, await target.server.lease(task.signal));
    },
    post: () => runHook('postSql'),
    destroy: () => targets.close(),
  };
});
