import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pythonScript } from '../python.js';
import { orSkip } from '../servers/installations.js';
import { PYARROW } from './pyarrow.js';

const PYTHONPATH = await orSkip(PYARROW, PYARROW.findOrInstall);
export const hasArrow = PYTHONPATH !== undefined;
const runScript = pythonScript(join(import.meta.dirname, 'arrow.py'), PYTHONPATH);

async function converted(action, input) {
  const folder = mkdtempSync(join(tmpdir(), 'arrow-'));
  const files = [join(folder, 'rows.json'), join(folder, 'rows.orc')];
  const [from, to] = action === 'write' ? files : files.toReversed();
  try {
    writeFileSync(from, input);
    await runScript(action, ...files);
    return readFileSync(to);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** The file that pyarrow writes for rows of texts, under its names of types and its options. */
export const orcOf = (rows, types, options = {}, names = types.map((_, index) => `c${index}`)) =>
  converted('write', JSON.stringify({ rows, types, options, names }));

/** What pyarrow reads in a file, as texts. */
export const rowsInOrc = async (bytes) => JSON.parse(await converted('read', bytes));
