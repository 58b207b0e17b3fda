// The source tables. Each column has a type, and a value that is a function of the row's number, `id`, of `@total`.
// `count(rows)` is how many of a table's rows are about as large as `rows` orders.

const ORDER_BYTES = 166;
const BLOB_BYTES = 2 ** 20;
const CHINESE =
  '请在工作日上午送到前台并提前电话联系收货人包装完好无损方可签收如遇雨天改放门卫室易碎物品轻拿轻放发票随货同行';

/** One row in every 100,000. These have the only long status, so a narrower target rejects just them. */
export const MARKED_ROWS = 'id % 100000 = 777';

export const ORDERS = {
  name: 'orders',
  charset: 'utf8mb4',
  count: (rows) => rows,
  columns: {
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
  },
};

/** The orders under another name, with other values in some columns. */
function ordersWith(name, values, rest) {
  const columns = Object.entries(ORDERS.columns).map(([column, [type, value]]) => [
    column,
    [type, values[column] ?? value],
  ]);
  return { ...ORDERS, name, columns: Object.fromEntries(columns), ...rest };
}

const WIDE_KINDS = [
  (seed) => ['int', `id * ${seed} % 999983`],
  (seed) => ['varchar(16)', `if((id + ${seed}) % 10 = 0, null, concat('tag-', id * ${seed} % 9973))`],
  (seed) => ['decimal(10,2)', `id * ${seed} % 99991 * 0.01`],
  (seed) => ['date', `timestampadd(day, id * ${seed} % 1826, '2019-07-01')`],
];

export const WIDE = {
  ...ORDERS,
  name: 'wide',
  count: (rows) => Math.ceil(rows / 10),
  columns: Object.fromEntries([
    ['id', ORDERS.columns.id],
    ...Array.from({ length: 199 }, (_, index) => [
      `c${index}`,
      WIDE_KINDS[index % WIDE_KINDS.length](7919 + index),
    ]),
  ]),
};

export const BLOBS = {
  name: 'blobs',
  charset: 'binary',
  count: (rows) => Math.ceil((rows * ORDER_BYTES) / BLOB_BYTES),
  noiseBytes: 2 * BLOB_BYTES,
  columns: {
    id: ORDERS.columns.id,
    body: ['mediumblob', `substring(@noise, id * 4099 % ${BLOB_BYTES} + 1, ${BLOB_BYTES})`],
  },
};

export const GBK = ordersWith(
  'gbk_orders',
  {
    note: `case when id % 10 <> 3 then concat(mid('${CHINESE}', 1 + id % 19, 20 + id % 13), ', "as is"') end`,
  },
  { charset: 'gbk' },
);

/** Nine rows in ten lie in the first thousandth of the keys' span. */
export const SKEWED = ordersWith('skewed', {
  id: 'if(id * 10 > @total * 9, (id * 10 - @total * 9) * 1000 + id, id)',
});

/** Keys a million apart, in three clusters across the 64 bits. */
export const SPARSE = ordersWith('sparse', {
  id: 'id * 1000003 + (((1 << ((id - 1) * 3 div @total * 2)) - 1) << 59)',
});

/** The same keys as the orders, and other values. */
export const OUTDATED = ordersWith('outdated', { status: `'new'`, amount: '0', note: 'null' });
