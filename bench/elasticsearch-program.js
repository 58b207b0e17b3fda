// What one would write on the client alone: `URL INDEX FILE` loads the benchmark's orders.

import { createReadStream } from 'node:fs';
import { Client } from '@opensearch-project/opensearch';
import { parse } from 'csv-parse';

const BATCH_ROWS = 1024;
const [node, index, file] = process.argv.slice(2);
const client = new Client({ node });
let body = [];

async function send() {
  const answer = await client.bulk({ index, body });
  if (answer.body.errors) throw new Error('some documents were refused');
  body = [];
}

for await (const row of createReadStream(file).pipe(parse())) {
  const [id, customer, status, amount, ratio, placed, due, email, city, note] = row;
  body.push(
    { index: { _id: id } },
    {
      id: Number(id),
      customer: Number(customer),
      status,
      amount: Number(amount),
      ratio: Number(ratio),
      placed: new Date(`${placed}Z`),
      due,
      email,
      city,
      note: note === '\\N' ? null : note,
    },
  );
  if (body.length === 2 * BATCH_ROWS) await send();
}
if (body.length > 0) await send();
await client.indices.refresh({ index });
await client.close();
