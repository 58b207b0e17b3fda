import type { JobRequest } from '../config/load.js';
import { printable, printableLines } from '../log/printable.js';
import { table } from '../report/text-table.js';
import { describeDeclaration, type Cell, type Column } from '../record/column.js';
import { takeSample, type Sample } from '../engine/run/sample.js';
import { forEachContent, warnOnStderr } from './with-job.js';

const LONGEST_CELL = 40;

/** `datax preview JOB`. */
export function previewCommand(request: JobRequest, rows: number): Promise<void> {
  return forEachContent(request, warnOnStderr, async ({ container, config, index, log, stop }) => {
    const [steps, checkpoints] = await container.init();
    const sample = await takeSample(steps, checkpoints, rows, stop);
    const mask = (text: string): string => log.secrets.mask(text);
    const heading = config.contents.length > 1 ? [`job.content[${index}]`] : [];
    process.stdout.write(`${printableLines(mask([...heading, ...linesOf(sample, mask)].join('\n')))}\n`);
  });
}

function linesOf({ schema, rows, dirty, tables }: Sample, mask: (text: string) => string): string[] {
  const header = [schema.map(({ name }) => printable(name)), schema.map(typeOf)];
  // A secret is masked before it can be cut.
  const body = rows.map((row) =>
    row.map((cell, column) => shown(typeof cell === 'string' ? mask(cell) : cell, schema.at(column))),
  );
  const rule = schema.map(() => '');
  return [
    ...(tables.length > 1 ? [`${printable(tables[0])}, the largest of ${tables.length} tables:`] : []),
    ...(schema.length > 0 ? [table([...header, rule, ...body], Infinity)] : []),
    `${rows.length} row(s) shown.`,
    ...dirty.map((reason) => `Dirty: ${printable(reason)}`),
  ];
}

function typeOf(column: Column): string {
  const declared = describeDeclaration(column);
  return declared === column.type ? declared : `${column.type} (${declared})`;
}

function shown(cell: Cell, column: Column | undefined): string {
  if (cell === null) return 'NULL';
  const text =
    typeof cell === 'string'
      ? cell.slice(0, LONGEST_CELL * 2 + 2)
      : `0x${Buffer.from(cell.subarray(0, LONGEST_CELL)).toString('hex')}`;
  const signs = [...text];
  const cut = signs.length > LONGEST_CELL ? `${signs.slice(0, LONGEST_CELL).join('')}…` : text;
  return column?.type === 'string' ? printable(JSON.stringify(cut)) : cut;
}
