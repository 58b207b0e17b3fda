// A user's reader that yields JavaScript's own values.

import { join } from 'node:path';
import { literal, query } from '../../test/support/duckdb.js';
import { measure } from '../measure.js';
import { byDatax, intoFiles } from './ends.js';
import { FORMATS, rowsOf } from './files.js';

const ROWS_PER_PAGE = 1000;
const PLUGINS = join(import.meta.dirname, 'plugins');
const TYPES = {
  boolean: { type: 'bool' },
  datetime: { type: 'date' },
  dateOnly: { type: 'date', temporal: 'date' },
};

/** Long integers are text, as APIs give them. */
async function pagesFile(stage, shape, kind) {
  const { folder, from } = await stage.use(rowsOf, shape);
  const value = ({ name, type }) => (type === 'bigint' ? `${name}::text` : name);
  const members = shape.columns.map(
    (column) => (kind === 'object' ? `'${column.name}', ` : '') + value(column),
  );
  const rows = `select json_${kind}(${members}) as one, row_number() over () as place ${from}`;
  const pages = `select json_group_array(one) from (${rows}) group by place // ${ROWS_PER_PAGE}`;
  const path = join(folder, `${kind}.pages`);
  await query(`copy (${pages}) to ${literal(path)} (${FORMATS.text.to})`);
  return path;
}

function yielding(name, work, kind, declares) {
  async function from(stage, shape) {
    const path = await stage.use(pagesFile, shape, kind);
    const columns = shape.columns.map(({ name, readAs }) => ({ name, type: readAs, ...TYPES[readAs] }));
    return { path, reader: { name: 'pagereader', parameter: { path, ...(declares && { columns }) } } };
  }
  function baseline({ path }, target, { columns }) {
    const program = join(import.meta.dirname, 'pages-program.js');
    const header = columns.map((column) => column.name).join();
    return measure([[process.execPath, program, path, join(target.path, 'out.csv'), header]]);
  }
  const ours = (options) => byDatax({ ...options, pluginDirs: [PLUGINS] });
  const against = 'a plain Node script';
  return { name, work, shapes: ['drawn'], from, into: intoFiles(FORMATS.isoCsv), ours, against, baseline };
}

export const PLUGIN_WORKS = [
  yielding('rows-csv', "a plugin's rows, with declared columns → CSV", 'array', true),
  yielding('objects-csv', "a plugin's objects → CSV", 'object', false),
];
