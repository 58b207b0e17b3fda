import { BadValue, defineTransformer, textRule } from 'datax-ts/plugin';
import { countIn, refuseParas, rewriteColumn, type ColumnOptions } from '../column.js';
import { aligned, exactOf, powerOfTen, textOf, type Exact } from '../exact.js';

const PLACES_OF_A_QUOTIENT = 2;
const HIGHEST_POWER = 1000;

const onUnits =
  (operate: (a: bigint, b: bigint) => bigint) =>
  (a: Exact, b: Exact): Exact => {
    const [left, right, scale] = aligned(a, b);
    return { units: operate(left, right), scale };
  };

/** Rounds half away from zero, to the places of the dividend if it has any. */
function divide(a: Exact, b: Exact): Exact {
  const [left, right] = aligned(a, b);
  const scale = a.scale || PLACES_OF_A_QUOTIENT;
  const doubled = (left * powerOfTen(scale) * 2n) / right;
  return { units: (doubled + (doubled < 0n ? -1n : 1n)) / 2n, scale };
}

const OPERATIONS = new Map<string, (a: Exact, b: Exact) => Exact>([
  ['+', onUnits((a, b) => a + b)],
  ['-', onUnits((a, b) => a - b)],
  ['%', onUnits((a, b) => a % b)],
  ['*', (a, b) => ({ units: a.units * b.units, scale: a.scale + b.scale })],
  ['/', divide],
  ['^', (a, b) => ({ units: a.units ** b.units, scale: a.scale * Number(b.units) })],
]);

export default defineTransformer<ColumnOptions>((context) => {
  const { options } = context;
  const [sign, value] = options.paras.map((text) => text.trim());
  const refuse = (): never =>
    refuseParas(
      options,
      `one of + - * / % ^ and a number; no divisor of 0, and only whole powers up to ${HIGHEST_POWER}`,
    );
  const operate = OPERATIONS.get(sign) ?? refuse();
  let operand: Exact;
  try {
    operand = exactOf(value);
  } catch (error) {
    if (error instanceof BadValue) refuse();
    throw error;
  }
  if (
    ('/%'.includes(sign) && operand.units === 0n) ||
    (sign === '^' && (countIn(value) ?? Infinity) > HIGHEST_POWER)
  )
    refuse();
  return rewriteColumn(
    context,
    textRule((text) => textOf(operate(exactOf(text), operand))),
  );
});
