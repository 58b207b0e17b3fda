// Writes orders as CSV in the usual way: `node json-program.js file|api SOURCE OUTPUT`.

import { readFileSync } from 'node:fs';
import { open } from 'node:fs/promises';

const PAGE_ROWS = 1000;
const [kind, source, path] = process.argv.slice(2);
const output = await open(path, 'w');

const field = (value) =>
  typeof value === 'string' && /[",\n]/.test(value) ? `"${value.replaceAll('"', '""')}"` : (value ?? '');

function lineOf({ id, customer, status, total, created, note }) {
  return `${[id, customer.id, customer.name, status, total, created, note].map(field).join()}\n`;
}

if (kind === 'file') {
  const { orders } = JSON.parse(readFileSync(source, 'utf8'));
  for (let at = 0; at < orders.length; at += PAGE_ROWS)
    await output.write(
      orders
        .slice(at, at + PAGE_ROWS)
        .map(lineOf)
        .join(''),
    );
} else {
  for (let page = 1; ; page++) {
    const { orders } = await (await fetch(`${source}&pageIndex=${page}&pageSize=${PAGE_ROWS}`)).json();
    if (orders.length === 0) break;
    await output.write(orders.map(lineOf).join(''));
  }
}
await output.close();
