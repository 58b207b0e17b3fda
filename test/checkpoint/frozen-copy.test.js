import { expect, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { runDatax, startDatax } from '../support/datax.js';
import { describePostgresql } from '../support/postgresql.js';
import { startProxy } from '../support/proxy.js';
import { expectExit, range, spoolJob, throughProxy } from './helpers.js';

describePostgresql('an owner that freezes in the middle of a COPY', (server) => {
  test('loses its locks to the next process', async () => {
    const [db, proxy] = [await server.database(), await startProxy(server)];
    await db.run('create table t (id bigint primary key, note text)');
    const lines = range(0, 300).map((id) => `${id},${'x'.repeat(1000)}\n`);
    const spool = folderWith({ 'a.csv': lines.join('') });
    const load = (parameter) =>
      spoolJob(
        spool,
        db.writer({ table: 't', ...parameter }),
        { batchSize: 100, lockTimeoutSec: 0.2 },
        { retrySec: 20 },
      );

    // The first batch holds its keys by then, and half of the second has come.
    const cut = proxy.stall({ existingOnly: true, afterBytes: 150_000, direction: 'toServer' });
    const frozen = startDatax(load(throughProxy({ flavor: 'postgresql' }, proxy)));
    await cut;
    // The proxy keeps this from the server.
    frozen.child.kill('SIGKILL');
    await frozen.finished;

    const result = await runDatax(load({ port: proxy.port, session: ["SET lock_timeout = '500ms'"] }));
    expectExit(result);
    expect(await db.query('select count(*) from t')).toEqual([['300']]);
  });
});
