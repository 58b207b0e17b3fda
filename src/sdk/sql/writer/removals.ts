import type { TargetChange } from '../../plugin/target-change.js';
import { tableAt } from '../named-tables.js';
import type { Syntax, TableName, Token } from '../syntax.js';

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

type Effect = Omit<Removal, 'sql'>;

const FILLER = /^(table|if|not|exists|only|into|from|ignore|quick|low_priority|or|replace)$/;

/**
 * What `preSql` removes. A table other than the `target` that it then fills again is left out, since jobs stage
 * their source that way.
 */
export function removalsOf(preSql: string[], target: TableName, syntax: Syntax): Removal[] {
  const isSame = (a: TableName, b: TableName): boolean => a.name.toLowerCase() === b.name.toLowerCase();
  let removals: Removal[] = [];
  let schema: string | undefined;
  for (const sql of preSql) {
    for (const tokens of syntax.statementsOf(sql)) {
      const statement = new Statement(sql, tokens, syntax);
      schema = statement.chosenSchema() ?? schema;
      const { filled, isOpaque } = statement;
      removals = removals.filter(
        ({ table }) => isSame(table, target) || !(isOpaque || filled.some((one) => isSame(one, table))),
      );
      for (const effect of isOpaque
        ? [{ table: target, rows: 'unknown' as const, isGuess: true }]
        : statement.removed()) {
        const table = syntax.parseTableName(syntax.qualify(effect.table.schema ?? schema, effect.table.name));
        removals.push({ ...effect, table, sql });
      }
    }
  }
  return removals;
}

class Statement {
  private readonly words: string[];
  private readonly text: string;

  constructor(
    private readonly sql: string,
    private readonly tokens: Token[],
    private readonly syntax: Syntax,
  ) {
    this.words = tokens.map(({ text }) => text.toLowerCase());
    this.text = this.words.join(' ');
  }

  /** What it does cannot be seen from here. */
  get isOpaque(): boolean {
    return /^(call\b|(do|prepare|execute)\b.*\b(delete|truncate|drop|insert)\b)/s.test(this.text);
  }

  get filled(): TableName[] {
    const { words, text } = this;
    if (/^(create|copy)\b.* (select|from) /s.test(text))
      return [this.tableAfter(words[0] === 'copy' ? 0 : words.indexOf('table'))[0]];
    const marker = /^(rename|alter)\b/.test(text) ? 'to' : 'into';
    return words.flatMap((word, at) => (word === marker ? [this.tableAfter(at)[0]] : []));
  }

  chosenSchema(): string | undefined {
    const [start] = /^(use|set (session )?search_path (to|=)) /.exec(this.text) ?? [];
    const name = start && this.tokens[start.split(' ').length - 1].text;
    return name && this.syntax.readName(name.replaceAll("'", ''));
  }

  removed(): Effect[] {
    const { words, text } = this;
    if (/^(truncate|drop table|rename table)\b/.test(text)) {
      const cascades = words[0] === 'truncate' && words.at(-1) === 'cascade';
      return words.flatMap((word, at) =>
        at === 0 || word === ',' ? [{ table: this.tableAfter(at)[0], cascades }] : [],
      );
    }
    if (/^(create or replace table|alter table .*\brename (to|as)) /s.test(text))
      return [{ table: this.tableAfter(0)[0] }];
    if (/^alter table .*\b(drop|truncate|exchange|detach) partition\b/s.test(text))
      return [{ table: this.tableAfter(0)[0], rows: 'unknown' }];
    const verb = /^(delete|with)\b/.test(text) ? words.indexOf('delete') : -1;
    return verb < 0 ? [] : [this.deleted(verb)];
  }

  private deleted(verb: number): Effect {
    const { words, tokens } = this;
    const [table, next] = this.tableAfter(words.indexOf('from', verb));
    if (next === words.length) return { table };
    if (verb > 0 || words[next] !== 'where' || words.includes('limit')) return { table, rows: 'unknown' };
    const last = tokens[tokens.length - 1];
    const condition = this.sql.slice(tokens[next].index + 'where'.length, last.index + last.text.length);
    return { table, rows: { condition } };
  }

  private tableAfter(index: number): [table: TableName, next: number] {
    let at = index + 1;
    while (FILLER.test(this.words[at] ?? '')) at++;
    return tableAt(this.tokens, at, this.syntax);
  }
}
