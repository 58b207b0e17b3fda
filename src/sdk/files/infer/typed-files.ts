import type { ReadContext } from '../../plugin/format.js';
import {
  chooseCast,
  convertBatch,
  DataxError,
  dates,
  DATETIME_LAYOUTS,
  screened,
  type ColumnRules,
  type Rule,
  type Schema,
  type Storage,
} from '../../plugin/index.js';
import { rowFiles } from '../read/by-format.js';
import { looseName } from '../read/column-specs.js';
import type { RowFiles } from '../read/row-files.js';
import { TypeGuard, type Profiles } from './profiler.js';
import { isRespelled, readsFormatted, typeOf, type Profile, type Terms } from './types.js';

/** How a job's text is typed. It is JSON, since each split carries it, and so it is part of the stored format. */
export type TypePlan = {
  terms: Terms;
  /** Those of the columns whose types are inferred. */
  profiles: Profiles;
  /** The profiles are those of every row, so no value needs a check. */
  isProven: boolean;
  /** All keys of the JSON objects, in the order of the columns. */
  keys?: string[];
  /** The keys whose values are passed on as JSON text, or `true` for all. */
  jsonKeys?: string[] | true;
};

const ISO_LAYOUTS = DATETIME_LAYOUTS.flatMap((layout) => [layout.replace(' ', 'T'), layout]);

const toCanonical = screened<Rule>(
  (bytes, start, end) =>
    bytes
      .toString('latin1', start, end)
      .replace('T', ' ')
      .replace(/[Z+].*/, ''),
  dates({ from: ISO_LAYOUTS.flatMap((layout) => [`${layout}Z`, layout]), to: DATETIME_LAYOUTS[1] }),
);

/** Gives the text columns of files the types of a plan. */
export class TypedFiles {
  private readonly profiles: Map<string, Profile>;
  private readonly typed = new WeakMap<Schema, { schema: Schema; rules: ColumnRules[] }>();
  private files?: Promise<RowFiles>;

  constructor(
    private readonly storage: Storage,
    private readonly context: ReadContext,
    readonly plan: TypePlan,
  ) {
    this.profiles = new Map(plan.profiles);
  }

  /** The files as text, with the keys of the plan. */
  open(): Promise<RowFiles> {
    const { terms, profiles, isProven, keys, jsonKeys } = this.plan;
    const inference = {
      keys,
      jsonKeys,
      watcher: isProven || profiles.length === 0 ? undefined : new TypeGuard(terms, profiles),
      onLateKey: isProven || terms.isOpen || !keys ? undefined : refuseLateKey,
    };
    return (this.files ??= rowFiles(this.storage, { ...this.context, inference }));
  }

  schemaOf(text: Schema): Schema {
    return this.typingOf(text).schema;
  }

  async *read(...[file, reject, ...rest]: Parameters<RowFiles['read']>): ReturnType<RowFiles['read']> {
    for await (const batch of (await this.open()).read(file, reject, ...rest)) {
      const { schema, rules } = this.typingOf(batch.schema);
      const { batch: typed, rejected } = convertBatch(batch, schema, rules);
      for (const [row, rejection] of rejected) reject(batch, row, rejection);
      yield typed;
    }
  }

  private typingOf(text: Schema): { schema: Schema; rules: ColumnRules[] } {
    const known = this.typed.get(text);
    if (known) return known;
    const { terms } = this.plan;
    const columns = text.map((column) => {
      const profile = this.profiles.get(looseName(column.name));
      if (!profile || column.type !== 'string' || column.meaning) return { column, rules: [] };
      const type = typeOf(profile, terms);
      const typed = { ...(type.type === 'string' && column), name: column.name, ...type };
      if (readsFormatted(terms) && (type.type === 'long' || type.type === 'double'))
        return { column: typed, rules: chooseCast(column, typed, this.context.columnSettings) };
      return {
        column: typed,
        rules: type.type === 'date' && isRespelled(profile, terms) ? [toCanonical] : [],
      };
    });
    const typing = {
      schema: columns.map(({ column }) => column),
      rules: columns.map(({ rules }) => ({ rules })),
    };
    this.typed.set(text, typing);
    return typing;
  }
}

function refuseLateKey(key: string): never {
  throw new DataxError('INFERENCE', `the key "${key}" was not in the files when their columns were inferred`);
}
