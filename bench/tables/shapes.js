import { dataxToTsv, halvesReader } from '../files/conversions.js';
import { CSV, TSV } from '../files/csv.js';
import { CLIENT_PIPE, clientPipe, dataxCopy } from '../mysql/copies.js';
import { mysqlServer } from '../mysql/servers.js';
import { BLOBS, GBK, ORDERS, OUTDATED, SKEWED, SPARSE, WIDE } from '../mysql/shapes.js';
import { createTable, fillTable } from '../mysql/table.js';
import { copyFromMysqlClient, pipeFromMysql } from '../postgresql/client-pipes.js';
import { dataxToPostgresql, intoPostgresql } from '../postgresql/copies.js';
import { QUARTER } from './common.js';

const UPSERT = { write: { writeMode: 'update' } };
const UPDATED = Object.keys(ORDERS.columns).filter((name) => name !== 'id');
const GBK_CSV = { ...CSV, charset: 'gbk' };
const GBK_TSV = { ...TSV, charset: 'gbk' };

const PER_BYTE = {
  against: 'our run on the orders',
  note:
    'A time per byte is for the source as text. Each table is about as large as the orders. The client pipe is ' +
    'told the median key. An upsert changes three columns of every row, and its pipe loads a temporary table first.',
};

function compared(name, work, ours, plain, pipe) {
  return [
    { name, work, ours, baseline: plain, metric: 'wall per byte', ...PER_BYTE },
    { name, work, ours, baseline: plain, metric: 'cpu per byte', ...PER_BYTE },
    ...(pipe ? [{ name, work, ours, baseline: pipe, ...CLIENT_PIPE }] : []),
  ];
}

const mysqlOrders = dataxCopy('mariadb');

function mysqlLines(name, work, options) {
  const [ours, pipe] = [dataxCopy('mariadb', options), clientPipe('mariadb', options)];
  return compared(name, `MySQL → MySQL, ${work}`, ours, mysqlOrders, pipe);
}

async function outdatedRows(stage) {
  const target = await stage.use(mysqlServer, 'mariadb', 'target');
  await createTable(target, OUTDATED);
  await fillTable(target, OUTDATED, stage.rows);
}

const mysqlUpsert = {
  ...UPSERT,
  async prepare({ stage, target }) {
    await stage.use(outdatedRows);
    await createTable(target, ORDERS);
    await target.run(`insert into orders select * from ${OUTDATED.name}`);
  },
  statements: (
    loadInto,
  ) => `create temporary table incoming select * from orders limit 0; ${loadInto('incoming')};
    insert into orders select * from incoming on duplicate key update ${UPDATED.map((name) => `${name} = values(${name})`)}`,
};

const postgresqlUpsert = {
  ...UPSERT,
  async prepare({ stage, source, target, halves }) {
    await stage.use(outdatedPostgresqlRows, source, target, ...halves);
    await target.run('insert into orders table outdated', 'vacuum (analyze) orders');
  },
};

async function outdatedPostgresqlRows(stage, source, target, ...halves) {
  await target.run('create table outdated (like orders)');
  await pipeFromMysql({ source, target, halves }, copyFromMysqlClient('outdated'));
  await target.run(`update outdated set status = 'new', amount = 0, note = null`);
}

const POSTGRESQL_UPSERT = `create temporary table incoming (like orders); ${copyFromMysqlClient('incoming')};
  insert into orders table incoming on conflict (id) do update set ${UPDATED.map((name) => `${name} = excluded.${name}`)}`;

const csvOrders = dataxToTsv(halvesReader);
const readGbk = dataxToTsv((stage) => halvesReader(stage, { encoding: 'GBK' }, GBK, GBK_CSV), { shape: GBK });
const writeGbk = dataxToTsv((stage) => halvesReader(stage, {}, GBK), {
  shape: GBK,
  layout: GBK_TSV,
  write: { encoding: 'GBK' },
});

export const shapes = {
  name: 'shapes',
  title: 'Other shapes of data, on MariaDB',
  share: QUARTER,
  lines: [
    ...mysqlLines('wide', '200 columns', { shape: WIDE }),
    ...mysqlLines('blobs', '1 MB blobs', { shape: BLOBS }),
    ...mysqlLines('gbk-table', 'GBK tables', { shape: GBK }),
    ...mysqlLines('skewed', 'skewed keys', { shape: SKEWED }),
    ...mysqlLines('sparse', 'sparse keys', { shape: SPARSE }),
    ...mysqlLines('mysql-upsert', 'upserts', mysqlUpsert),
    ...compared(
      'postgresql-upsert',
      'MySQL → PostgreSQL, upserts',
      dataxToPostgresql('MySQL', postgresqlUpsert),
      dataxToPostgresql('MySQL'),
      intoPostgresql('MySQL', (ends) => pipeFromMysql(ends, POSTGRESQL_UPSERT), postgresqlUpsert),
    ),
    ...compared('gbk-read', 'GBK CSV → UTF-8 TSV', readGbk, csvOrders),
    ...compared('gbk-write', 'UTF-8 CSV → GBK TSV', writeGbk, csvOrders),
  ],
};
