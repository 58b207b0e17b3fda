// Reads the expressions that mean the same in several databases. Any other has no tree.

import type { Expression } from '../../plugin/index.js';
import type { Syntax } from '../syntax.js';
import type { Describer } from './dialect.js';

export type Grammar = Pick<Describer<unknown>, 'functions' | 'readText'>;

/** A word, a literal, an operator, or brackets with all that is in them. */
export interface Piece {
  text: string;
  start: number;
  end: number;
  inner?: Piece[];
}

// Tokens that touch are one piece if they make a string, a number or an operator together.
const JOINED = /^((_\w+|[bxn])?'.*'|\d*\.\d*|(\d+\.?\d*|\.\d+)e[+-]?\d*|<=|>=|<>|!=|==|::|\|\|)$/is;
const COMPARISONS: Partial<Record<string, string>> = { '!=': '<>', '==': '=' };
const TYPE_WORD = /^(varying|precision|with|without|time|zone)$/i;

export function piecesOf(sql: string, syntax: Syntax): Piece[] {
  const open: Piece[] = [{ text: '', start: 0, end: 0, inner: [] }];
  for (const { text, index: start } of syntax.tokensOf(sql)) {
    const end = start + text.length;
    const group = open[open.length - 1];
    const last = group.inner?.at(-1);
    const joins = last?.end === start && (!last.text.endsWith("'") || text.startsWith("'"));
    if (text === ')' && open.length > 1)
      Object.assign(open.pop() ?? {}, { end, text: sql.slice(group.start, end) });
    else if (joins && JOINED.test(last.text + text)) Object.assign(last, { end, text: last.text + text });
    else {
      const piece = { text, start, end, inner: text === '(' ? [] : undefined };
      group.inner?.push(piece);
      if (piece.inner) open.push(piece);
    }
  }
  return open[0].inner ?? [];
}

export function splitAtCommas(pieces: Piece[]): Piece[][] {
  const lists: Piece[][] = [[]];
  for (const piece of pieces) {
    if (piece.text === ',') lists.push([]);
    else lists[lists.length - 1].push(piece);
  }
  return pieces.length > 0 ? lists : [];
}

export function textOf(literal: string, { readText }: Grammar): string | undefined {
  if (readText) return readText(literal);
  return literal.startsWith("'") ? literal.slice(1, -1).replaceAll("''", "'") : undefined;
}

/** Walks along some pieces. */
export class Cursor {
  private at = 0;

  constructor(private readonly pieces: Piece[]) {}

  get peek(): Piece | undefined {
    return this.pieces.at(this.at);
  }

  next(): Piece | undefined {
    return this.pieces.at(this.at++);
  }

  /** Passes these words if they come next, in any case. */
  take(words: string): boolean {
    const list = words.split(' ');
    const matches = list.every((word, index) => this.pieces.at(this.at + index)?.text.toLowerCase() === word);
    if (matches) this.at += list.length;
    return matches;
  }

  takeAny(...choices: string[]): string | undefined {
    return choices.find((words) => this.take(words));
  }

  /** Passes brackets if they come next, and gives what is in them. */
  takeGroup(): Piece[] | undefined {
    return this.peek?.inner && this.next()?.inner;
  }

  rest(): Piece[] {
    return this.pieces.slice(this.at);
  }
}

class Unknown extends Error {}

function unknown(): never {
  throw new Unknown();
}

const node = (op: string, ...args: Expression[]): Expression => ({ op, args });
const leaf = (op: string, value: string): Expression => ({ op, value, args: [] });

export function parseExpression(pieces: Piece[], syntax: Syntax, grammar: Grammar): Expression | undefined {
  function whole(some: Piece[]): Expression {
    const cursor = new Cursor(some);
    const tree = disjunction(cursor);
    return cursor.peek ? unknown() : tree;
  }
  const list = (some: Piece[] | undefined): Expression[] => splitAtCommas(some ?? unknown()).map(whole);
  const chain =
    (operand: (cursor: Cursor) => Expression, ...operators: string[]) =>
    (cursor: Cursor): Expression => {
      let tree = operand(cursor);
      for (let op; (op = cursor.takeAny(...operators));)
        tree = node(op === '||' ? 'concat' : op, tree, operand(cursor));
      return tree;
    };
  // Databases rank || differently, but it takes no operand here that arithmetic takes.
  const sum = chain(chain(signed, '*'), '+', '-', '||');
  const disjunction = chain(chain(negation, 'and'), 'or');

  function negation(cursor: Cursor): Expression {
    if (cursor.take('not')) return node('not', negation(cursor));
    const left = sum(cursor);
    if (cursor.take('is null')) return node('is null', left);
    if (cursor.take('is not null')) return node('not', node('is null', left));
    const op = cursor.takeAny(
      ...['in', 'not in', '= any', '<> all', 'between', 'not between'],
      ...['=', '==', '<>', '!=', '<', '<=', '>', '>='],
    );
    if (op === undefined) return left;
    if (!/[a-z]/.test(op)) return node(COMPARISONS[op] ?? op, left, sum(cursor));
    const test = op.endsWith('between')
      ? node(
          'and',
          node('>=', left, sum(cursor)),
          node('<=', left, cursor.take('and') ? sum(cursor) : unknown()),
        )
      : node('in', left, ...(op.endsWith('in') ? list(cursor.takeGroup()) : elements(cursor.takeGroup())));
    return /^(not|<>)/.test(op) ? node('not', test) : test;
  }

  /** Of ARRAY[…], which may be in brackets and cast to text. */
  function elements(some: Piece[] = []): Expression[] {
    const [first, ...rest] = some;
    if (first?.inner && /^(::text\[\])?$/.test(rest.map(({ text }) => text).join('')))
      return elements(first.inner);
    return first?.text === 'ARRAY' && rest.at(-1)?.text === ']' ? list(rest.slice(1, -1)) : unknown();
  }

  function signed(cursor: Cursor): Expression {
    if (cursor.take('+')) return signed(cursor);
    if (cursor.take('-')) {
      const tree = signed(cursor);
      return tree.op === 'number' && !tree.value?.startsWith('-')
        ? leaf('number', `-${tree.value}`)
        : node('-', leaf('number', '0'), tree);
    }
    let tree = atom(cursor);
    while (cursor.take('::')) {
      let type = '';
      do type += ` ${cursor.next()?.text}`;
      while (
        TYPE_WORD.test(cursor.peek?.text ?? '') ||
        /^[.[\]]$/.test(cursor.peek?.text ?? '') ||
        type.endsWith('.')
      );
      tree = { op: 'cast', value: type.trim(), args: [tree] };
    }
    return tree;
  }

  function atom(cursor: Cursor): Expression {
    const { text, inner } = cursor.next() ?? unknown();
    if (inner) return whole(inner);
    if (/^(\d+\.?\d*|\.\d+)$/.test(text)) return leaf('number', text);
    if (/^b'[01]+'$/i.test(text)) return leaf('bits', text.slice(2, -1));
    if (text.endsWith("'")) return leaf('text', textOf(text, grammar) ?? unknown());
    const word = text.toLowerCase();
    if (/^(null|true|false)$/.test(word)) return node(word);
    const op = Object.hasOwn(grammar.functions, word) ? grammar.functions[word] : undefined;
    const args = cursor.takeGroup();
    if (args || (/^(current_|localtime)/.test(word) && op)) return node(op ?? unknown(), ...list(args ?? []));
    return /^[\p{L}_"`[]./u.test(`${text} `) ? leaf('column', syntax.unquoteName(text)) : unknown();
  }

  try {
    return whole(pieces);
  } catch (error) {
    if (error instanceof Unknown) return undefined;
    throw error;
  }
}
