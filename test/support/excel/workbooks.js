import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pythonScript } from '../python.js';
import { orSkip } from '../servers/installations.js';
import { OPENPYXL } from './libraries.js';

const PROGRAM = join(import.meta.dirname, 'workbooks.py');
const PYTHONPATH = await orSkip(OPENPYXL, OPENPYXL.findOrInstall);
export const hasOpenpyxl = PYTHONPATH !== undefined;
const runScript = pythonScript(PROGRAM, PYTHONPATH);

async function run(action, input) {
  const folder = mkdtempSync(join(tmpdir(), 'workbook-'));
  const [cells, workbook] = [join(folder, 'cells.json'), join(folder, 'book.xlsx')];
  try {
    writeFileSync(action === 'read' ? workbook : cells, input);
    await runScript(action, cells, workbook);
    return readFileSync(action === 'read' ? cells : workbook);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** What `openpyxl` or `xlsxwriter` writes. A cell is null, a boolean, a text, or a pair such as `['date', '2024-02-29']`. */
export const workbookBy = (library, rows, settings) => run(library, JSON.stringify({ rows, ...settings }));

/** The rows of each sheet by its name, as openpyxl reads them. */
export const sheetsIn = async (bytes) => JSON.parse(await run('read', bytes));

export const cellsIn = async (bytes) => Object.values(await sheetsIn(bytes))[0];
