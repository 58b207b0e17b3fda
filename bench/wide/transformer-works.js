// Each transformer on the first column, which is a row's number.

import { DUCKDB, measureCopy } from '../duckdb.js';
import { byDatax, fromFile, intoFiles } from './ends.js';
import { FORMATS } from './files.js';

const { csv, isoCsv, typedCsv } = FORMATS;

const withTextFirst = ({ columns: [first, ...others] }) => ({
  columns: [{ ...first, type: 'text' }, ...others],
});

/** `change` is the same work in SQL. */
function transformation(name, parameter, change, source, into) {
  return {
    name,
    work: `${source.title} → \`${name}\` → CSV`,
    // One column of many would hide the cost.
    shapes: ['dates', 'drawn'],
    from: fromFile(source),
    into,
    change,
    ours: (options) => byDatax({ ...options, transformer: [{ name, parameter }] }),
    ...DUCKDB,
    baseline: ({ path }, target, shape) =>
      measureCopy(change(source.from(path, shape)), target.path, target.format.to),
  };
}

const ofFirst = (...paras) => ({ columnIndex: 0, paras });

function rewriting(name, parameter, sql) {
  const change = (from) => `select * replace ((${sql})::text as id0) ${from}`;
  return transformation(name, parameter, change, csv, (stage, shape) =>
    intoFiles(csv)(stage, withTextFirst(shape)),
  );
}

export const TRANSFORMER_WORKS = [
  rewriting('dx_substr', ofFirst('0', '3'), 'substr(id0::text, 1, 3)'),
  rewriting('dx_pad', ofFirst('l', '12', '0'), "lpad(id0::text, 12, '0')"),
  rewriting('dx_replace', ofFirst('1', '2', '**'), "substr(id0::text, 1, 1) || '**' || substr(id0::text, 4)"),
  rewriting('dx_digest', ofFirst('md5', 'toLowerCase'), 'md5(id0::text)'),
  rewriting('dx_map', ofFirst('*', '1.25'), 'id0::bigint * 1.25'),
  rewriting('dx_js', { code: "record.set(0, 'n' + record.get(0)); return record;" }, "'n' || id0"),
  transformation(
    'dx_filter',
    ofFirst('<', '500'),
    (from) => `${from} where id0 >= 500`,
    typedCsv,
    intoFiles(isoCsv),
  ),
];
