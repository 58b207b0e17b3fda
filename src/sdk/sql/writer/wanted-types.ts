import type { Schema, WantedTypes } from '../../plugin/index.js';
import type { Session } from '../session.js';
import type { WriteDialect } from './dialect.js';
import { Hooks } from './hooks.js';
import type { WriterContext } from './options.js';
import type { Targets } from './targets.js';

/** Types matter only to a table that the job creates. Any other casts text as well as it does typed values. */
export async function wantedTypes<S extends Session>(
  targets: Targets<S>,
  { options }: WriterContext,
  { holds }: WriteDialect<S>,
): Promise<WantedTypes> {
  async function columns(): Promise<Schema | undefined> {
    try {
      await targets.choose();
      return await targets.chosen.at(0)?.findColumns();
    } catch {
      // The check meets this failure again, and reports it.
      return [];
    }
  }
  const isDropped = targets.named.some((target) => new Hooks(target).drops([target.name.name]));
  const creates = options.createTable && (isDropped || (await columns()) === undefined);
  return creates ? { keeps: 'all', holds } : { keeps: 'none', columns };
}
