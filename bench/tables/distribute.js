import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { installTemporal, startTemporal, TEMPORAL } from '../../test/support/servers/temporal.js';
import { startWorker } from '../../test/support/worker.js';
import { CHANNELS, measureDatax } from '../datax.js';
import { copyJob, endsOf, intoPostgresql } from '../postgresql/copies.js';
import { createOrders, fingerprint } from '../postgresql/orders.js';

// Each of three throttled channels then needs 33 s, and together they leave the cores idle for most of it.
const THROTTLED_SECONDS = 100;
const FEW_ROWS = 5;
const OVERHEAD = { name: 'overhead', against: 'standalone with `--resume`', maxExcess: 3 };

async function temporalServer(stage) {
  process.env.DATAX_CLUSTER_KEY = randomBytes(32).toString('hex');
  const temporal = await startTemporal(await stage.install({ ...TEMPORAL, findOrInstall: installTemporal }));
  stage.onClose(temporal.stop);
  return temporal;
}

/** The fixture of workers on a queue of their own. Gives the flags that submit to it, or none for no workers. */
async function queueOf(stage, workers, channels) {
  if (workers === 0) return [];
  const { address } = await stage.use(temporalServer);
  const flags = ['--temporal', address, '--task-queue', `${workers}x${channels}`];
  for (let made = 0; made < workers; made++)
    stage.onClose((await startWorker([...flags, '--channels', String(channels)])).stop);
  return ['-mode', 'distribute', ...flags];
}

function copyFewRows(workers) {
  return async (stage) => {
    const command = await stage.use(queueOf, workers, CHANNELS);
    const ends = await endsOf(stage, 'MySQL');
    await createOrders(ends.target);
    const read = { splitPk: undefined, where: `id <= ${FEW_ROWS}` };
    const content = copyJob(ends, { read, setting: { speed: { channel: 1 }, resume: true } });
    const result = await measureDatax(content, { command });
    assert.equal(Number((await fingerprint(ends.target)).count), FEW_ROWS);
    return result;
  };
}

function copy(workers) {
  return intoPostgresql('MySQL', async (ends) => {
    const command = await ends.stage.use(queueOf, workers, CHANNELS);
    return measureDatax(copyJob(ends, { setting: { resume: true } }), { command });
  });
}

function throttledCopy(workers) {
  return intoPostgresql('MySQL', async (ends) => {
    const command = await ends.stage.use(queueOf, workers, 1);
    const core = {
      transport: { channel: { speed: { record: Math.ceil(ends.stage.rows / THROTTLED_SECONDS) } } },
    };
    return measureDatax(copyJob(ends, { setting: { speed: { channel: 3 }, resume: true }, core }), {
      command,
    });
  });
}

export const distribute = {
  name: 'distribute',
  title: 'Distributed runs',
  lines: [
    {
      ...OVERHEAD,
      work: `a ${FEW_ROWS}-row job on a worker`,
      ours: copyFewRows(1),
      baseline: copyFewRows(0),
    },
    { ...OVERHEAD, work: 'MySQL → PostgreSQL on a worker', ours: copy(1), baseline: copy(0) },
    {
      name: 'scaling',
      work: 'three throttled channels on three workers',
      against: 'one worker',
      ours: throttledCopy(3),
      baseline: throttledCopy(1),
      runs: 1,
      maxRatio: 1 / 2.5,
    },
  ],
};
