const COLUMNS = `id bigint not null, customer integer not null, status varchar(16), amount numeric(14,2),
  ratio double precision, placed timestamp, due date, email varchar(80), city varchar(40), note varchar(255)`;

/** Creates the table empty, replacing any other of that name. */
export async function createOrders({ run, server }, { keyed = true } = {}) {
  await run(
    'drop table if exists orders',
    `create table orders (${COLUMNS}${keyed ? ', primary key (id)' : ''})`,
  );
  // The log is recycled now, or it would grow from run to run.
  await run('reset role', 'checkpoint', `set role ${server.username}`);
}

/** The row count, and a checksum of every column that is a sum, so that the rows' order does not matter. */
export async function fingerprint(db) {
  const [[count, checksum]] = await db.query('select count(*), sum(hashtext(orders::text)) from orders');
  return { count: BigInt(count), checksum: BigInt(checksum ?? 0) };
}
