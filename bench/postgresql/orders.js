import { toFingerprint } from '../fingerprint.js';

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

export async function fingerprint(db) {
  return toFingerprint((await db.query('select count(*), sum(hash_record(orders)) from orders'))[0]);
}
