import {
  BadValue,
  chooseCast,
  convertBatch,
  defineTransformer,
  readDoubles,
  wholeMatch,
  type Column,
  type ColumnRules,
  type Schema,
} from 'datax-ts/plugin';
import { chosenColumn, refuseParas, type ColumnOptions } from '../column.js';
import { aligned, exactOf } from '../exact.js';

/** Whether a row is dropped, by the sign of its value minus the given one. */
const COMPARISONS = new Map<string, (order: number) => boolean>([
  ['>', (order) => order > 0],
  ['<', (order) => order < 0],
  ['>=', (order) => order >= 0],
  ['<=', (order) => order <= 0],
  ['=', (order) => order === 0],
  ['==', (order) => order === 0],
  ['!=', (order) => order !== 0],
]);

const NOT_FINITE = /^(NaN|-?Infinity)$/;

interface Plan {
  columns: ColumnRules[];
  drops: (text: string) => boolean;
  comparesNumbers: boolean;
}

function orderOf<T>(a: T, b: T): number {
  return a === b ? 0 : a > b ? 1 : a < b ? -1 : NaN;
}

export default defineTransformer<ColumnOptions>(({ options, columnSettings }) => {
  const { columnIndex, paras } = options;
  const operator = paras[0].toLowerCase();
  const value = paras[1];
  const limitFloat = Number(value);
  const compare = COMPARISONS.get(operator);
  if (!(compare ?? /^(not )?like$/.test(operator)))
    refuseParas(options, `one of like, not like, ${[...COMPARISONS.keys()].join(', ')}, and a value`);
  const pattern = compare ? undefined : wholeMatch(value, 'the pattern');
  const asksForNull = /^null$/i.test(value) && operator.match(/^[=!]?=$/) !== null;
  const dropsNull = operator === 'not like' || (operator === '!=' ? !asksForNull : asksForNull);

  /** How a column's values are read for the test, and the test. */
  function testFor(column: Column): [Column['type'], (text: string) => boolean] {
    if (!compare) return ['string', (text) => pattern?.test(text) === (operator === 'like')];
    if (!['long', 'double', 'date'].includes(column.type))
      return ['string', (text) => compare(orderOf(text, value))];
    if (asksForNull) return [column.type, () => operator === '!='];
    try {
      const limit = exactOf(value);
      const order = (text: string): number => {
        if (NOT_FINITE.test(text)) return orderOf(Number(text), Number(value));
        const [a, b] = aligned(exactOf(text), limit);
        return orderOf(a, b);
      };
      return [column.type === 'date' ? 'long' : column.type, (text) => compare(order(text))];
    } catch (error) {
      if (!(error instanceof BadValue)) throw error;
      return refuseParas(
        options,
        `an operator and a number${column.type === 'date' ? ' of milliseconds since 1970' : ''} for "${column.name}"`,
      );
    }
  }

  const plans = new WeakMap<Schema, Plan>();
  return {
    columns(input) {
      const column = chosenColumn(input, options);
      const [type, drops] = testFor(column);
      const rules =
        type === column.type ? [] : chooseCast(column, { name: column.name, type }, columnSettings);
      plans.set(input, {
        columns: input.map((_, index) => ({ rules: index === columnIndex ? rules : [] })),
        drops,
        comparesNumbers: type !== 'string' && !asksForNull,
      });
      return input;
    },
    batch(input, dirty) {
      const { columns, drops, comparesNumbers } = plans.get(input.schema) as Plan;
      const converted = convertBatch(input, input.schema, columns);
      for (const [row, rejection] of converted.rejected) dirty(input, row, rejection);
      const { bytes, offsets, rowCount } = converted.batch;
      // Rounding keeps the order of numbers, so only those with the same float need their digits compared.
      const floats = comparesNumbers ? readDoubles(converted.batch, columnIndex) : undefined;
      const isKept = new Uint8Array(input.rowCount);
      for (let row = 0, at = columnIndex * 2; row < rowCount; row++, at += input.schema.length * 2) {
        const order = floats && floats[row] - limitFloat;
        const isDropped =
          offsets[at] < 0
            ? dropsNull
            : order
              ? compare?.(order)
              : drops(bytes.toString('utf8', offsets[at], offsets[at + 1]));
        isKept[converted.sourceRow(row)] = Number(!isDropped);
      }
      return input.filter((row) => isKept[row] === 1);
    },
  };
});
