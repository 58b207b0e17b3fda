// Reads a reader's `where`, as far as it means the same at any time and in any database: columns against constants.

import { formatDateTime, secondsOf } from '../../../record/time/datetime-cell.js';
import { findTimeZone, firstInstant } from '../../../record/time/time-zone.js';
import type { Column, ColumnTest, Condition, Schema } from '../../plugin/index.js';
import { abbreviate, type Syntax } from '../syntax.js';

const NUMBER = /^-?\d+(\.\d+)?$/;
const MOMENT = /^(\d{4})-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])(?: (\d\d:\d\d)(:\d\d)?(\.\d{1,6})?)?$/;
const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const JOINED = /^(<=|>=|<>|!=|-?\d+\.?\d*|'.*'|".*")$/s;
// Without quotes these are values, even in a table that has a column of that name.
const KEYWORD =
  /^(null|current_(date|time|timestamp|user|role|schema|catalog)|localtime(stamp)?|(session|system)_user|utc_(date|time|timestamp)|sys(date|timestamp)|rownum)$/i;
const BOOLS = new Map([
  ['true', '1'],
  ['false', '0'],
]);

export interface WhereContext {
  syntax: Syntax;
  /** The table's columns, each with its place in `schema`, or -1. */
  columns: { name: string; place: number }[];
  schema: Schema;
  /** The database compares times as text. */
  storesText: boolean;
}

interface Literal {
  text: string;
  isQuoted: boolean;
}

class Unclear extends Error {}

export function parseWhere(sql: string, context: WhereContext): Condition {
  try {
    // MySQL runs what stands in such a comment.
    if (/\/\*M?!/.test(sql)) throw new Unclear('has a comment that the server runs');
    return new Parser(wordsOf(context.syntax.bare(sql), context.syntax), context).whole();
  } catch (error) {
    if (!(error instanceof Unclear)) throw error;
    return { unclear: `the condition "${abbreviate(sql)}" ${error.message}` };
  }
}

/** The value of an entry of a select list that is a text or a number, with or without a name. */
export function constantOf(sql: string, syntax: Syntax): string | undefined {
  const [first = '', ...rest] = wordsOf(sql, syntax);
  const isNamed = rest.length === 1 || (rest.length === 2 && /^as$/i.test(rest[0]));
  return rest.length === 0 || isNamed ? literalOf(first, syntax)?.text : undefined;
}

/** The tokens, with the parts of an operator, a number or a text joined. */
function wordsOf(sql: string, syntax: Syntax): string[] {
  const words: string[] = [];
  let end = -1;
  for (const { text, index } of syntax.tokensOf(sql)) {
    const last = words.at(-1) ?? '';
    if (index === end && JOINED.test(last + text)) words[words.length - 1] += text;
    else words.push(text);
    end = index + text.length;
  }
  return words;
}

function literalOf(word: string, syntax: Syntax): Literal | undefined {
  const number = NUMBER.test(word) ? word : BOOLS.get(word.toLowerCase());
  if (number !== undefined) return { text: number, isQuoted: false };
  const [quote] = word;
  const isText = quote === "'" || (quote === '"' && !syntax.quoteName('').startsWith('"'));
  // What a backslash means depends on the server's settings.
  if (!isText || word.length < 2 || word.includes('\\')) return undefined;
  return { text: word.slice(1, -1).replaceAll(quote + quote, quote), isQuoted: true };
}

class Parser {
  private at = 0;

  constructor(
    private readonly words: string[],
    private readonly context: WhereContext,
  ) {}

  whole(): Condition {
    const condition = this.list('OR');
    if (this.at < this.words.length) throw this.unexpected();
    return condition;
  }

  private list(join: 'AND' | 'OR'): Condition {
    const parts: Condition[] = [];
    do parts.push(join === 'OR' ? this.list('AND') : this.factor());
    while (this.takes(join));
    return parts.length === 1 ? parts[0] : { join, parts };
  }

  private factor(): Condition {
    if (this.takes('NOT')) return { not: this.factor() };
    if (this.takes('1', '=', '1') || this.takes('TRUE')) return { join: 'AND', parts: [] };
    if (!this.takes('(')) return this.predicate(this.column());
    const inner = this.list('OR');
    this.expect(')');
    return inner;
  }

  private predicate(column: number): Condition {
    const test = (operator: ColumnTest['operator'], ...literals: Literal[]): Condition => ({
      column,
      operator,
      values: literals.map((literal) => this.valueOf(literal, this.context.schema[column], operator)),
    });
    if (this.takes('IS')) {
      const isNegated = this.takes('NOT');
      const isNull = test('IS NULL');
      const is: Condition = this.takes('NULL')
        ? isNull
        : { join: 'AND', parts: [{ not: isNull }, test('=', this.truth(column))] };
      return isNegated ? { not: is } : is;
    }
    if (this.takes('<>') || this.takes('!=')) return { not: test('=', this.literal()) };
    for (const operator of ['=', '<', '<=', '>', '>='] as const)
      if (this.takes(operator)) return test(operator, this.literal());

    const isNegated = this.takes('NOT');
    let condition: Condition;
    if (this.takes('LIKE')) condition = test('LIKE', this.literal());
    else if (this.takes('BETWEEN')) {
      const low = test('>=', this.literal());
      this.expect('AND');
      condition = { join: 'AND', parts: [low, test('<=', this.literal())] };
    } else if (this.takes('IN', '(')) {
      const literals = [this.literal()];
      while (this.takes(',')) literals.push(this.literal());
      this.expect(')');
      condition = test('=', ...literals);
    } else if (isNegated || this.context.schema[column].type === 'string') throw this.unexpected();
    else condition = { not: test('=', { text: '0', isQuoted: false }) };
    return isNegated ? { not: condition } : condition;
  }

  /** In MySQL, a number is true unless it is 0. */
  private truth(column: number): Literal {
    if (this.context.schema[column].type !== 'bool') throw this.unexpected();
    return this.literal();
  }

  private column(): number {
    const { syntax, columns } = this.context;
    while (this.words[this.at + 1] === '.') this.at += 2;
    const word = this.words[this.at] ?? '';
    const isName = this.words[this.at + 1] !== '(' && !literalOf(word, syntax);
    const found = isName ? syntax.findColumn(columns, word) : undefined;
    if (!found) throw this.unexpected();
    if (this.words[this.at - 1] !== '.' && this.isKeyword(word))
      throw new Unclear(`has ${word}, which needs quotes if it means the column`);
    if (found.place < 0) throw new Unclear(`tests "${found.name}", which the job does not copy`);
    this.at++;
    return found.place;
  }

  /** `user` is a name in SQLite, and where names are in backticks. */
  private isKeyword(word: string): boolean {
    const { syntax, storesText } = this.context;
    return /^user$/i.test(word) ? !storesText && !syntax.quoteName('').startsWith('`') : KEYWORD.test(word);
  }

  private literal(): Literal {
    const isTyped = /^(date|timestamp)$/i.test(this.words[this.at] ?? '');
    const literal = literalOf(this.words[this.at + Number(isTyped)] ?? '', this.context.syntax);
    const cutsTime = this.words[this.at]?.toLowerCase() === 'date' && literal?.text.includes(' ');
    if (!literal || cutsTime) throw this.unexpected();
    this.at += 1 + Number(isTyped);
    return literal;
  }

  /** The canonical cell that the source takes the literal for. */
  private valueOf({ text, isQuoted }: Literal, column: Column, operator: ColumnTest['operator']): string {
    const { type, meaning, declared = '' } = column;
    // As texts, 10 sorts before 9.
    const holdsText = this.context.storesText && /text|char|clob/i.test(declared);
    let value: string | undefined;
    if (meaning === 'uuid') value = UUID.test(text) ? text.toLowerCase() : undefined;
    else if (type === 'string') value = isQuoted && meaning === undefined ? text : undefined;
    else if (operator === 'LIKE') value = undefined;
    else if (type === 'long' || type === 'double') value = NUMBER.test(text) && !holdsText ? text : undefined;
    else if (type === 'bool' && operator === '=') value = [...BOOLS].find(([, bit]) => bit === text)?.[0];
    else if (type === 'date' && isQuoted) value = this.momentOf(text, column, operator);
    if (value !== undefined) return value;
    throw new Unclear(`compares "${column.name}" with ${text} in a way that another database may not`);
  }

  private momentOf(text: string, column: Column, operator: ColumnTest['operator']): string | undefined {
    const { temporal = 'datetime', sessionZone } = column;
    const [matched, year, month, day, minutes, seconds = ':00', fraction = ''] = MOMENT.exec(text) ?? [];
    if (!matched || temporal === 'time') return undefined;
    const date = `${year}-${month}-${day}`;
    // As texts, a day sorts before its own midnight, and 10:00:00 before 10:00:00.000.
    const isHalfOpen = (operator === '>=' || operator === '<') && fraction === '';
    if (this.context.storesText && !(text.startsWith(date) && (temporal === 'date' || isHalfOpen)))
      return undefined;
    if (temporal === 'date') return minutes === undefined ? date : undefined;
    const clock = Buffer.from(`${date} ${minutes ?? '00:00'}${seconds}`);
    if (temporal === 'datetime' || this.context.storesText) return clock.toString() + fraction;
    if (sessionZone === undefined) return undefined;
    const instant = firstInstant(findTimeZone(sessionZone), secondsOf(clock, 0, clock.length));
    return Number.isNaN(instant) ? undefined : formatDateTime(instant) + fraction;
  }

  private takes(...expected: string[]): boolean {
    const isNext = expected.every((word, index) => this.words[this.at + index]?.toUpperCase() === word);
    if (isNext) this.at += expected.length;
    return isNext;
  }

  private expect(word: string): void {
    if (!this.takes(word)) throw this.unexpected();
  }

  private unexpected(): Unclear {
    return new Unclear(
      `does more than compare columns with constants, at ${this.words[this.at] ?? 'its end'}`,
    );
  }
}
