// Shapes made from others, for the works that cannot take every table.

import { literal } from '../../test/support/duckdb.js';

/** Fixtures are kept by their shape, so each shape has one variant of a kind. */
function variant(suffix, selectOf) {
  const known = new Map();
  return (shape) => {
    const select = (rows) => selectOf(shape, rows);
    if (!known.has(shape)) known.set(shape, { ...shape, title: `${shape.title} ${suffix}`, select });
    return known.get(shape);
  };
}

export const withoutLineBreaks = variant('without line breaks', ({ columns, select }, rows) => {
  const flat = ({ name, type }) => (type === 'text' ? `replace(${name}, chr(10), ' ') as ${name}` : name);
  return `select ${columns.map(flat)} from (${select(rows)})`;
});

/** The first row again and again, with a value in every column. */
export const constant = variant('of constants', ({ columns, select }, rows) => {
  const firsts = columns.map(({ name }) => `min(${name}) as ${name}`);
  return `select t.* from (select ${firsts} from (${select(100)})) t, range(${rows})`;
});

/** SQL for a shape's first row as literals. */
export const literalsOf = ({ columns }, row) =>
  columns.map(({ name, type }, index) => `${literal(row[index])}::${type} as ${name}`);
