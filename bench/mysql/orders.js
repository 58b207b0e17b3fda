const CHUNK_ROWS = 20_000;

/** One row in every 100,000. These have the only long status, so a narrower target rejects just them. */
export const MARKED_ROWS = 'id % 100000 = 777';

// Each column's type, and its value as a function of id: about 166 bytes of text a row.
const COLUMNS = {
  id: ['bigint not null', 'id'],
  customer: ['int not null', 'id * 48271 % 99991'],
  status: [
    'varchar(16)',
    `if(${MARKED_ROWS}, 'awaiting-payment', elt(id % 4 + 1, 'open', 'sent', 'billed', 'refunded'))`,
  ],
  amount: ['decimal(14,2)', 'id * 613 % 999979 * 0.01'],
  ratio: ['double', 'id * 17 % 1009 / 1009e0'],
  placed: ['datetime', `timestampadd(second, id * 41, '2019-06-01 08:00:00')`],
  due: ['date', `timestampadd(day, id % 1826, '2019-07-01')`],
  email: ['varchar(80)', `concat('shop', id * 29 % 999961, '@example.org')`],
  city: ['varchar(40)', `elt(id % 5 + 1, 'Shenzhen', '成都市', 'Reykjavík', 'Lisbon', '上海')`],
  note: [
    'varchar(255)',
    `case when id % 10 <> 3 then concat('parcel ', left(sha2(id, 256), 32 + id % 29), ', "as is"') end`,
  ],
};

/** Creates the table empty, replacing any other of that name. `types` overrides columns' types. */
export async function createOrders(db, { table = 'orders', keyed = true, types = {} } = {}) {
  const parts = Object.entries(COLUMNS).map(([name, [type]]) => `${name} ${types[name] ?? type}`);
  if (keyed) parts.push('primary key (id)');
  await db.run(
    `drop table if exists ${table}`,
    `create table ${table} (${parts.join(', ')}) charset utf8mb4`,
  );
}

/** Adds those of the rows 1 to `rows` that meet `where`. The same id always gives the same row. */
export async function fillOrders(db, rows, { table = 'orders', where = 'true' } = {}) {
  // MySQL has no built-in sequence tables.
  await db.run('create temporary table steps (step bigint primary key)');
  await db.query('insert into steps values ?', [
    Array.from({ length: Math.min(rows, CHUNK_ROWS) }, (_, i) => [i + 1]),
  ]);
  const values = Object.values(COLUMNS).map(([, value]) => value);
  for (let done = 0; done < rows; done += CHUNK_ROWS) {
    await db.run(`insert into ${table} select ${values.join(', ')}
      from (select step + ${done} as id from steps) ids where id <= ${rows} and ${where}`);
  }
  await db.run('drop temporary table steps');
}

/** The row count, and a checksum of every column that is a sum, so that the rows' order does not matter. */
export async function fingerprint(db, { table = 'orders', where = 'true' } = {}) {
  // quote() keeps NULL apart from the word NULL.
  const cells = Object.keys(COLUMNS).map((name) => `quote(convert(${name} using utf8mb4))`);
  const [[count, checksum]] = await db.query(
    `select count(*), coalesce(sum(crc32(concat(${cells.join(', ')}))), 0) from ${table} where ${where}`,
  );
  return { count: BigInt(count), checksum: BigInt(checksum) };
}

export async function checkCopy(db, expected, copies) {
  assertSame(await fingerprint(db), expected, copies);
}

/** Throws unless a fingerprint is that of `copies` times the expected rows. */
export function assertSame({ count, checksum }, expected, copies = 1) {
  const rows = expected.count * BigInt(copies);
  if (count !== rows) throw new Error(`The copy has ${count} rows instead of ${rows}.`);
  if (checksum !== expected.checksum * BigInt(copies))
    throw new Error('The copy has the right row count but other values.');
}
