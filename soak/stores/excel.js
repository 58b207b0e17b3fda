import { kindOf } from '../rows.js';

// These are loaded by the rounds that need Python.
const workbooks = () => import('../../test/support/excel/workbooks.js');

/** What a workbook cannot hold in its own types is text in it, so most columns are mixed. */
function cellOf(name, text) {
  const kind = kindOf(name);
  if (text === null || kind === 'note') return text;
  if (kind === 'body') return Buffer.from(text, 'hex').toString('base64');
  if (kind === 'flag') return text === 'true';
  if (kind === 'day') return text < '1901' ? text : ['date', text];
  if (kind === 'moment') return text < '1901' || text.length > 19 ? text : ['datetime', text];
  return text.length <= 15 && !text.includes('e') ? ['number', text] : text;
}

function textOf(name, cell) {
  if (Array.isArray(cell)) return cell[1];
  return name === 'body' && cell !== null ? Buffer.from(cell, 'base64').toString('hex') : cell;
}

/** XlsxWriter writes, and openpyxl reads. */
export const xlsx = {
  options: { byteEncoding: 'base64' },
  // A cell holds no more, and Python is slow.
  mostCellBytes: 32_767,
  mostColumns: 60,
  mostRows: 400,
  async encode(columns, rows) {
    const cells = rows.map((row) => columns.map((name) => cellOf(name, row[name])));
    return (await workbooks()).workbookBy('xlsxwriter', [columns, ...cells]);
  },
  async decode(columns, bytes) {
    const rows = await (await workbooks()).cellsIn(bytes);
    // A sheet ends at the last column that has a value.
    const whole = (cells) => [...cells, ...Array(Math.max(columns.length - cells.length, 0)).fill(null)];
    return rows.map((cells) => whole(cells).map((cell, index) => textOf(columns[index], cell)));
  },
};
