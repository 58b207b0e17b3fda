// What the statements of a hook remove, as far as their text shows.

import type { TargetChange } from '../../plugin/target-change.js';
import { abbreviate, type Syntax, type TableName, type Token } from '../syntax.js';

/** A table from which a statement removes rows. */
export interface Removal {
  table: TableName;
  /** The hook's entry. */
  sql: string;
  rows?: TargetChange['rows'];
  cascades?: boolean;
  /** The statement runs code that cannot be seen from here. */
  isGuess?: boolean;
}

/** An entry of `preSql` that is one TRUNCATE or DELETE, of the target alone. */
export interface Clearing extends Pick<Removal, 'sql' | 'rows' | 'cascades'> {
  /** Its index in `preSql`. */
  at: number;
  truncates: boolean;
  /** The table's name, with any ONLY before it. */
  table: string;
  /** What follows that name. */
  suffix: string;
}

type Effect = Omit<Removal, 'sql'>;

/** The first of these that matches a statement's words, in lower case and with one space between them, is its form. */
const FORMS = {
  listedTables: /^(truncate|drop table|rename table)\b/,
  oneTable: /^((create or )?replace table|alter table .*\brename (to|as)) /s,
  partition: /^alter table .*\b((drop|truncate|exchange|detach|replace) partition\b|(drop|detach) part ')/s,
  // ClickHouse's usual way to delete.
  mutation: /^alter table .* delete (where|in partition) /s,
  exchange: /^exchange tables /,
  rows: /^(delete\b|with\b.* delete )/s,
  schema: /^drop (schema|database)\b/,
  // A procedure, or SQL in a string.
  hiddenCode: /^(call\b|(do|prepare|execute)\b.*\b(delete|truncate|drop|rename)\b)/s,
  // These statements may remove rows too, but the table is not looked for.
  otherAlter:
    /^alter .*\b((drop|truncate|exchange|detach) partition|rename (?!column|index|key|constraint)|set schema)\b/s,
  compound: /^(with|merge|begin|if|set statement)\b.* (delete|truncate(?! \()) /s,
};
/** What may stand before a table's name. Alone, `replace` and `if` are names. */
const FILLER = /^((or )?(replace )?table |from |into |if (not )?exists |only )*/;
const MOST_FILLER_WORDS = 8;

/** Names the first `preSql` or `postSql` that may remove rows, or swap a table for another. */
export function clearingHook(
  hooks: Record<'preSql' | 'postSql', string[]>,
  syntax: Syntax,
): string | undefined {
  for (const hook of ['preSql', 'postSql'] as const) {
    const found = parse(hooks[hook], syntax).find(({ form }) => form !== undefined);
    if (found) return `${hook} "${abbreviate(found.sql)}"`;
  }
  return undefined;
}

/** The tables with the target's name that `preSql` is seen to clear, wholly or of the rows that a job might replace. */
export function clearedNamesakes(preSql: string[], target: TableName, syntax: Syntax): TableName[] {
  const inDropped = parse(preSql, syntax).flatMap((statement) => statement.inDroppedSchemas(target));
  const cleared = removalsOf(preSql, target, syntax).filter(
    ({ table, rows, isGuess }) => !isGuess && hasSameName(table, target) && !keepsNewRows(rows, syntax),
  );
  return [...inDropped, ...cleared.map(({ table }) => table)];
}

/** A condition with upper bounds alone removes rows that have expired, and leaves those of a run that has just stopped. */
function keepsNewRows(rows: Removal['rows'], syntax: Syntax): boolean {
  if (typeof rows !== 'object') return false;
  const words = syntax.tokensOf(rows.condition).map(({ text }) => (/^['"`]/.test(text) ? 'x' : text));
  const text = words.join(' ').replaceAll(/< ?=/g, '<');
  return text.includes('<') && !/[>=]|\b(between|in|like)\b/i.test(text);
}

/**
 * What `preSql` removes. A table other than the `target` that it then fills again is left out, since jobs stage
 * their source that way.
 */
export function removalsOf(preSql: string[], target: TableName, syntax: Syntax): Removal[] {
  let removals: Removal[] = [];
  let schema: string | undefined;
  for (const statement of parse(preSql, syntax)) {
    schema = statement.chosenSchema() ?? schema;
    removals = removals.filter(({ table }) => hasSameName(table, target) || !statement.mayFill(table));
    for (const effect of statement.removed(target)) {
      const table = syntax.tableIn(
        { ...effect.table, schema: effect.table.schema ?? schema },
        effect.table.name,
      );
      removals.push({ ...effect, table, sql: statement.sql });
    }
  }
  return removals;
}

/** The first entry that clears the target, wholly or of some rows. */
export function clearingOf(preSql: string[], target: TableName, syntax: Syntax): Clearing | undefined {
  for (const [at, sql] of preSql.entries()) {
    const [statement, ...others] = parse([sql], syntax);
    const clearing = others.length === 0 ? statement?.clearing(target) : undefined;
    if (clearing) return { ...clearing, at };
  }
  return undefined;
}

function hasSameName(a: TableName, b: TableName): boolean {
  return a.name.toLowerCase() === b.name.toLowerCase();
}

function parse(entries: string[], syntax: Syntax): Statement[] {
  return entries.flatMap((sql) =>
    syntax.statementsOf(sql).map((tokens) => new Statement(sql, tokens, syntax)),
  );
}

class Statement {
  /** Set if it may remove rows. */
  readonly form?: keyof typeof FORMS;
  private readonly words: string[];
  private readonly text: string;

  constructor(
    readonly sql: string,
    private readonly tokens: Token[],
    private readonly syntax: Syntax,
  ) {
    this.words = tokens.map(({ text }) => text.toLowerCase());
    this.text = this.words.join(' ');
    this.form = (Object.keys(FORMS) as (keyof typeof FORMS)[]).find((form) => FORMS[form].test(this.text));
  }

  mayFill(table: TableName): boolean {
    const isHidden = this.form === 'hiddenCode' || /^(do|prepare|execute)\b.*\binsert\b/s.test(this.text);
    return isHidden || this.filled().some((one) => hasSameName(one, table));
  }

  private filled(): TableName[] {
    const { words, text } = this;
    if (/^(create|copy)\b.* (select|from) /s.test(text))
      return [this.tableAfter(words[0] === 'copy' ? 0 : words.indexOf('table'))[0]];
    const marker = /^(rename|alter)\b/.test(text) ? 'to' : 'into';
    return words.flatMap((word, at) => (word === marker ? [this.tableAfter(at)[0]] : []));
  }

  /** The tables of this name in the schemas that it drops. */
  inDroppedSchemas({ name }: TableName): TableName[] {
    if (this.form !== 'schema') return [];
    const starts = [1, ...this.words.flatMap((word, at) => (word === ',' ? [at] : []))];
    return starts.map((at) => {
      const [schema] = this.tableAfter(at);
      return this.syntax.tableIn({ ...schema, schema: schema.name }, name);
    });
  }

  chosenSchema(): string | undefined {
    const [start] = /^(use|set (session )?search_path (to|=)) /.exec(this.text) ?? [];
    const name = start && this.tokens[start.split(' ').length - 1].text;
    return name && this.syntax.readName(name.replaceAll("'", ''));
  }

  /** Code that cannot be seen is taken to remove rows of the `target`. */
  removed(target: TableName): Effect[] {
    const { words } = this;
    switch (this.form) {
      case 'listedTables': {
        const cascades = words[0] === 'truncate' && words.at(-1) === 'cascade';
        return words.flatMap((word, at) =>
          at === 0 || word === ',' ? [{ table: this.tableAfter(at)[0], cascades }] : [],
        );
      }
      case 'oneTable':
        return [{ table: this.tableAfter(0)[0] }];
      case 'partition':
        return [{ table: this.tableAfter(0)[0], rows: 'unknown' }];
      case 'mutation':
        return [this.mutated()];
      case 'exchange':
        return [1, words.indexOf('and')].map((at) => ({ table: this.tableAfter(at)[0] }));
      case 'rows':
        return [this.deleted(words.indexOf('delete'))];
      case 'hiddenCode':
        return [{ table: target, rows: 'unknown', isGuess: true }];
      default:
        return [];
    }
  }

  clearing(target: TableName): Omit<Clearing, 'at'> | undefined {
    const { words, tokens, sql } = this;
    const truncates = words[0] === 'truncate';
    if (!truncates && !this.text.startsWith('delete from ')) return undefined;
    const [effect, ...others] = this.removed(target);
    if (others.length > 0 || effect.table.sql !== target.sql) return undefined;
    const [, next] = this.tableAfter(0);
    const textOf = (some: Token[]): string => some.map(({ text }) => text).join(' ');
    const table = `${words.slice(0, next).includes('only') ? 'ONLY ' : ''}${target.sql}`;
    return { ...effect, sql, truncates, table, suffix: textOf(tokens.slice(next)) };
  }

  private deleted(verb: number): Effect {
    const [table, next] = this.tableAfter(this.words.indexOf('from', verb));
    if (next === this.words.length) return { table };
    return { table, rows: verb > 0 ? 'unknown' : this.rowsAt(this.afterCluster(next)) };
  }

  private mutated(): Effect {
    const [table, next] = this.tableAfter(0);
    const verb = this.afterCluster(next);
    const isAlone = this.words.lastIndexOf('delete') === verb && !this.text.includes(' , update ');
    return { table, rows: isAlone ? this.rowsAt(verb + 1) : 'unknown' };
  }

  /** The rows that a WHERE at this place chooses. ClickHouse's SETTINGS may follow it. */
  private rowsAt(at: number): Removal['rows'] {
    const { words, tokens } = this;
    if (words[at] !== 'where' || words.includes('limit')) return 'unknown';
    const settings = words.findLastIndex(
      (word, index) => word === 'settings' && /^\w+_\w+$/.test(words[index + 1]) && words[index + 2] === '=',
    );
    const last = tokens[(settings > at + 1 ? settings : tokens.length) - 1];
    return { condition: this.sql.slice(tokens[at].index + 'where'.length, last.index + last.text.length) };
  }

  private afterCluster(at: number): number {
    return this.words[at] === 'on' && this.words[at + 1] === 'cluster' ? at + 3 : at;
  }

  private tableAfter(index: number): [table: TableName, next: number] {
    const following = this.words.slice(index + 1, index + 1 + MOST_FILLER_WORDS);
    const [filler = ''] = FILLER.exec(`${following.join(' ')} `) ?? [];
    return this.syntax.tableAt(this.tokens, index + filler.split(' ').length);
  }
}
