import type { Command } from 'commander';
import type { Sample } from '../../engine/inspect/sample.js';
import { printable } from '../../log/printable.js';
import { describeDeclaration, type Cell, type Column } from '../../record/column.js';
import { table } from '../../report/text-table.js';
import { addJobFlags, countUpTo, requestOf, type JobFlags } from '../flags.js';
import { forEachContent } from '../with-job.js';

const LONGEST_CELL = 40;

export function define(command: Command): void {
  addJobFlags(command)
    .description('print the first rows that a job would write')
    .option('--rows <n>', 'how many rows to show', countUpTo(9999), 10);
}

export async function execute(flags: JobFlags & { rows: number }, words: string[]): Promise<void> {
  const { takeSample } = await import('../../engine/inspect/sample.js');
  await forEachContent(requestOf(flags, words), async ({ container, log, show, stop }) => {
    const steps = await container.init(true);
    show(linesOf(await takeSample(steps, flags.rows, stop), (text) => log.secrets.mask(text)));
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
