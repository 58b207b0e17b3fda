// Many small jobs, whose time is mostly that of starting.

import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { job } from '../../test/support/jobs.js';
import { memoryProbe } from '../datax.js';
import { inTurn, measure } from '../measure.js';
import { mysqlServer } from '../mysql/servers.js';
import { launcher } from '../other-build.js';
import { postgresqlServer } from '../postgresql/servers.js';
import { FLAT_MEMORY, TENFOLD } from './common.js';

const ROWS = 5;
// The default of --rows gives 200 jobs.
const jobsFor = (rows) => Math.ceil(rows / 10_000);

async function betweenServers(stage) {
  const source = await stage.use(mysqlServer, 'mariadb', 'source');
  const target = await stage.use(postgresqlServer, 'target');
  const values = Array.from({ length: ROWS }, (_, id) => `(${id}, 'note ${id}')`);
  await source.run(
    'create table few (id int primary key, note varchar(40))',
    `insert into few values ${values}`,
  );
  return async (count) => {
    const names = Array.from({ length: count }, (_, index) => `few_${index}`);
    await target.run(
      'drop table if exists datax_progress',
      ...names.map((name) => `drop table if exists ${name}; create table ${name} (id int, note text)`),
    );
    return {
      jobs: names.map((table) =>
        job({ reader: source.reader({ table: 'few' }), writer: target.writer({ table }) }),
      ),
      async check() {
        for (const name of names)
          assert.equal(Number((await target.query(`select count(*) from ${name}`))[0][0]), ROWS);
      },
    };
  };
}

function betweenFiles(stage) {
  const path = join(stage.freshFolder('few'), 'few.csv');
  const text = Array.from({ length: ROWS }, (_, id) => `${id},note ${id}\n`).join('');
  writeFileSync(path, text);
  return (count) => {
    const folder = stage.freshFolder('copies');
    const names = Array.from({ length: count }, (_, index) => `${index}.csv`);
    const reader = { name: 'txtfilereader', parameter: { path, column: ['*'] } };
    const parameter = { path: folder, singleFile: true, writeMode: 'truncate' };
    return {
      jobs: names.map((fileName) =>
        job({ reader, writer: { name: 'txtfilewriter', parameter: { ...parameter, fileName } } }),
      ),
      check: () => names.forEach((name) => assert.equal(readFileSync(join(folder, name), 'utf8'), text)),
    };
  };
}

/** The trial of running the jobs by one command with `flags`, or without them by a command each. */
function runJobs(route, flags, times = 1) {
  return async (stage) => {
    const { jobs, check } = await (await stage.use(route))(jobsFor(stage.rows) * times);
    const folder = stage.freshFolder('jobs');
    const files = jobs.map((_, index) => join(folder, `${index}.json`));
    jobs.forEach((content, index) => writeFileSync(files[index], JSON.stringify(content)));
    const probe = memoryProbe(stage.freshFolder('probe'));
    let total = { wall: 0, cpu: 0 };
    for (const words of flags ? [[folder, ...flags]] : files.map((file) => [file]))
      total = inTurn(total, await measure([[launcher(), 'run', '--quiet', ...words]], probe.env));
    await check();
    const runners = flags ? Number(flags.at(-1) ?? 1) : 0;
    return { ...total, memory: await probe.megabytes(1 + runners) };
  };
}

function linesOf([name, work, route]) {
  const commands = runJobs(route);
  const oneByOne = runJobs(route, []);
  const against = 'a command for each';
  return [
    { name, work, against, ours: oneByOne, baseline: commands, maxRatio: 0.2 },
    {
      name,
      work: `${work}, \`--parallel 2\``,
      against,
      ours: runJobs(route, ['--parallel', '2']),
      baseline: commands,
      maxRatio: 0.2,
    },
    {
      name: `${name}-memory`,
      work: `${work}, ten times the jobs`,
      ours: runJobs(route, [], TENFOLD),
      baseline: oneByOne,
      ...FLAT_MEMORY,
      maxValue: 300,
      note: 'The memory of many jobs is the sum of the largest peaks, for as many processes as run at once.',
    },
  ];
}

export const manyJobs = {
  name: 'many-jobs',
  title: 'One command for many jobs',
  sizeOf: (rows) => `${jobsFor(rows)} jobs of ${ROWS} rows`,
  lines: [
    ['job-servers', 'MariaDB → PostgreSQL', betweenServers],
    ['job-files', 'CSV → CSV', betweenFiles],
  ].flatMap(linesOf),
};
