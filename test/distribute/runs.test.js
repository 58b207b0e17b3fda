import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import {
  eventually,
  expectExit,
  folderTarget,
  kill,
  range,
  rows,
  spoolJob,
  tableTarget,
} from '../checkpoint/helpers.js';
import { fileReader, folderWith } from '../files/helpers.js';
import { streamJob, writeJob } from '../fixtures/probe.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';
import { ACCOUNT } from '../support/servers/account.js';
import { freePort } from '../support/servers/start.js';
import { sampleSize } from '../support/sweep.js';
import { describeCluster, KEY, slowly, sourceTable, targetDatabase } from './helpers.js';

const API_TOKEN = 'tok-3f9a1c77';
const SHORT_TOKEN = 'q~7';
const TWO = { speed: { channel: 2 } };

describeCluster('-mode distribute', (cluster) => {
  let worker;
  beforeAll(async () => {
    worker = await cluster.lastingWorker({
      args: ['--channels', '3'],
      env: { DB_PASSWORD: ACCOUNT.password, API_TOKEN, SHORT_TOKEN },
    });
  });
  afterAll(() => worker?.stop());

  const newTarget = async () => tableTarget(await targetDatabase());
  const statusOf = async (content) =>
    (await runCommand(['status', writeJob(content), ...cluster.flags()], { env: KEY })).output;

  test('several jobs are submitted and followed by one command', async () => {
    const source = await sourceTable(20);
    const targets = [await newTarget(), await newTarget()];
    const files = targets.map(({ writer }) =>
      writeJob(job({ reader: source.reader({ table: 't' }), writer: writer() })),
    );
    const flags = ['-mode', 'distribute', ...cluster.flags(), '--parallel', '2'];
    const { code, output } = await runCommand([...files, ...flags], { env: KEY });
    expect([code, output]).toEqual([0, expect.stringMatching(/Submitted[^]*Submitted[^]*2 succeeded/)]);
    for (const target of targets) await target.expectAll(20);
  });

  test('gives the report, progress line and summary of a standalone run', async () => {
    const source = await sourceTable(500);
    const outcomes = [];
    for (const run of [runDatax, cluster.run]) {
      const db = await targetDatabase();
      await db.run('create table t (id bigint check (id <> 7), note text)');
      const setting = { ...TWO, resume: true, errorLimit: { record: 1 } };
      const content = job({
        reader: source.reader({ table: 't', splitPk: 'id' }),
        writer: db.writer({ table: 't' }),
        setting,
        core: { container: { job: { reportInterval: 3_600_000 } } },
      });
      content.job.content[0].transformer = [
        { name: 'dx_filter', parameter: { columnIndex: 0, paras: ['>=', '400'] } },
      ];
      const { code, stdout, report } = await run(content, { args: ['--summary', 'datax', '-jobid', '7'] });
      const timeless = (key, value) =>
        /Ms$|^(startedAt|bottleneck|group)$/.test(key) ? typeof value : value;
      const lines = stdout.match(
        /Total \d+ records, \d+ bytes|Error \d+ records, \d+ bytes.*?\||Transf.*? records|Percentage.*|.*总数.*/g,
      );
      outcomes.push({ code, lines, report: JSON.parse(JSON.stringify(report, timeless)) });
    }
    const report = { ...outcomes[0].report, noSnapshot: 'the run was distributed' };
    expect(outcomes[1]).toEqual({ ...outcomes[0], report });
    expect(outcomes[1]).toMatchObject({
      code: 0,
      report: { recordsWritten: 399, recordsDirty: 1, jobId: 7 },
    });
  });

  test('holds errorLimit and speed for the job as a whole', async () => {
    const lines = (from) => `${rows(from, from + 5)}x,1\n${rows(from + 5, from + 30_000)}`;
    const [input, target] = [
      folderWith({ a: lines(0), b: lines(100_000), c: lines(200_000) }),
      await newTarget(),
    ];
    const column = [
      { index: 0, type: 'long' },
      { index: 1, type: 'string' },
    ];
    const setting = { speed: { channel: 3, record: 300 }, errorLimit: { record: 2 } };
    const { code, report } = await cluster.run(
      job({ reader: fileReader(input, { column }), writer: target.writer(), setting }),
    );
    expect([code, report.error]).toEqual([
      1,
      { code: 'DIRTY_LIMIT', message: expect.stringMatching(/^3 dirty record.*not a number/) },
    ]);
    expect((await target.ids()).length).toBeLessThanOrEqual((report.transferMs / 1000) * 300);
    expect(report.tasks.map(({ status }) => status)).not.toContain('running');
  });

  test('is attached to, cancelled by Ctrl-C, and resumed', async () => {
    const [source, target] = [await sourceTable(20_000), await newTarget()];
    const content = (core) =>
      job({
        reader: source.reader({ table: 't', splitPk: 'id' }),
        writer: target.writer(),
        setting: TWO,
        core,
      });
    expect(await statusOf(content())).toMatch(/Temporal knows no run/);
    expectExit(
      await runCommand(
        [writeJob(content(slowly(100, 30))), '-mode', 'distribute', '--detach', ...cluster.flags()],
        { env: KEY },
      ),
    );
    await target.waitForRows(10);
    expect(await statusOf(content())).toMatch(
      new RegExp(`is under way[^]*group-0.0  pid ${worker.child.pid} [^]*is unfinished`),
    );

    const attached = cluster.start(content());
    await attached.waitFor(/Attached[^]*task\(s\) over/);
    attached.child.kill('SIGINT');
    const { code, report } = await attached.finished;
    expect([code, report.error.code]).toEqual([130, 'INTERRUPTED']);
    expect(await statusOf(content())).toMatch(/has failed: \[INTERRUPTED\] the run was cancelled/);
    const before = (await target.ids()).length;
    const resumed = await cluster.run(content());
    expect(resumed.report).toMatchObject({
      status: 'succeeded',
      recordsWritten: 20_000 - before,
      noSnapshot: 'the run was distributed',
    });
    await target.expectAll(20_000);
  });

  test('reports a run that succeeded after its command had died, once', async () => {
    const target = folderTarget();
    const content = job({ reader: fileReader(folderWith({ a: rows(0, 5) })), writer: target.writer() });
    const first = cluster.start(content);
    await first.waitFor(/task\(s\) over/);
    expect(await kill(first)).toBe(true);
    await eventually(async () => expect(await statusOf(content)).toMatch(/has succeeded/));
    expect((await cluster.run(content)).report).toMatchObject({ status: 'succeeded', recordsWritten: 5 });
    await target.expectAll(5);
    expectExit(await cluster.run(content));
    expect((await target.ids()).length).toBe(10);
  });

  test('attaches only a command that asks for the same work', async () => {
    const copy = (name, setting) =>
      job({ reader: { name: 'mysqlreader', parameter: { username: name, password: name } }, setting });
    const submit = (content, queue, ...args) =>
      runCommand([writeJob(content), '-mode', 'distribute', '--detach', ...cluster.flags(queue), ...args], {
        env: KEY,
      });
    const killed = cluster.start(copy('tenant_a'), { queue: 'idle', args: ['--restart'] });
    await killed.waitFor(/No worker/);
    const outcomes = await Promise.all([
      submit(copy('tenant_a', TWO), 'idle'),
      submit(copy('tenant_b'), 'idle'),
      submit(copy('tenant_a', { dryRun: true }), 'idle'),
      submit(copy('tenant_a'), 'other'),
    ]);
    await kill(killed);
    for (const flag of ['--restart', '--reset-mark'])
      outcomes.push(await submit(copy('tenant_a'), 'idle', flag));
    expect(outcomes.map(({ output }) => /Attached|Submitted|BUSY/.exec(output)?.[0]).join()).toBe(
      'Attached,Submitted,Submitted,Submitted,Attached,BUSY',
    );
  });

  test('keeps secrets out of the history without a key, or refuses', async () => {
    const [source, target] = [await sourceTable(10), await newTarget()];
    const password = '${env:DB_PASSWORD}';
    const reader = source.reader({
      table: 't',
      password,
      where: "note <> '${env:SHORT_TOKEN}' and '${env:API_TOKEN}' like 'tok-%'",
    });
    const env = { DATAX_CLUSTER_KEY: undefined };
    const text = `// was: ${ACCOUNT.password}\n${JSON.stringify(job({ reader, writer: target.writer({ password }) }))}`;
    const result = await cluster.run(text, { env, args: ['--loglevel', 'debug'] });
    expectExit(result);
    await target.expectAll(10);
    const { readable } = await cluster.historyOf(result);
    expect(readable).toContain('like');
    for (const secret of [ACCOUNT.password, API_TOKEN, SHORT_TOKEN]) expect(readable).not.toContain(secret);

    const literals = [
      [{}],
      [{ password: '${p}' }, ['-p', '-Dp=abc']],
      [{ password, urlOptions: 'password=abc' }],
    ];
    for (const [parameter, args] of literals) {
      const refused = await cluster.run(job({ reader, writer: target.writer(parameter) }), { env, args });
      expect(refused.report.error.message).toMatch(/Use \$\{env:NAME\}.*DATAX_CLUSTER_KEY/);
    }
  });

  test('runs several entries, an increment and verification', async () => {
    const [source, whole, growing, fed] = [
      await sourceTable(20),
      await newTarget(),
      await newTarget(),
      folderTarget(),
    ];
    const spool = folderWith({ a: rows(0, 3) });
    const content = spoolJob(spool, fed.writer(), {}, { runAllContent: true });
    const copy = { reader: source.reader({ table: 't' }), writer: whole.writer({ preSql: ['truncate t'] }) };
    content.job.content.unshift(copy);
    content.job.content.push({
      reader: source.reader({ table: 't', incremental: { column: 'id', lookback: 0 } }),
      writer: growing.writer(),
    });
    expect((await cluster.run(content)).report).toMatchObject({ error: null, recordsWritten: 43 });
    await source.run("insert into t values (20, 'é😀 20')");
    writeFileSync(join(spool, 'b'), rows(3, 5));
    expect((await cluster.run(content)).report).toMatchObject({ error: null, recordsWritten: 24 });
    await Promise.all([whole.expectAll(21), growing.expectAll(21), fed.expectAll(5)]);
    const { report } = await cluster.run(job({ ...copy, setting: { verify: 'checksum' } }));
    expect(report.verified.tables).toMatchObject([{ sourceRows: 21, matches: true }]);
  });

  test('refuses what needs one process or its disk, before anything is written', async () => {
    const [source, target] = [await sourceTable(1), await newTarget()];
    await target.db.run("insert into t values (0, 'é😀 0')");
    const [reader, writer] = [source.reader({ table: 't' }), target.writer({ preSql: ['truncate t'] })];
    const late = job({ reader, writer, setting: { runAllContent: true } });
    late.job.content.push({ reader: source.reader({ table: 't', consistentSnapshot: true }), writer });
    const cases = [
      [job({ reader, writer, core: { transport: { channel: { class: 'file' } } } }), /the file channel/],
      [late, /consistentSnapshot/],
      [job({ reader: { name: 'txtfilereader', parameter: { path: '-' } }, writer }), /the pipe in "path"/],
      [spoolJob(folderWith({}), target.writer(), { watch: true }), /watches/],
    ];
    for (const [content, reason] of cases)
      expect((await cluster.run(content)).report.error.message).toMatch(reason);
    expect(await target.db.query("select 1 from pg_tables where tablename = 'datax_progress'")).toEqual([]);
    await target.expectAll(1);
  });

  test('takes many splits in a small history', { timeout: 900_000 }, async () => {
    const splits = sampleSize(300, 10_000);
    const [source, target] = [await sourceTable(splits), await newTarget()];
    const querySql = range(0, splits).map((id) => `select id, note from t where id = ${id}`);
    const result = await cluster.run(
      job({ reader: source.reader({ querySql }), writer: target.writer(), setting: TWO }),
    );
    expectExit(result);
    expect([result.report.tasks.length, result.report.recordsWritten]).toEqual([splits, splits]);
    await target.expectAll(splits);
    const { events, storedBytes } = await cluster.historyOf(result);
    expect(events.length).toBeLessThan(sampleSize(150, 500));
    expect(storedBytes).toBeLessThan(sampleSize(3e5, 5e6));
  });

  test('leaves the status of a standalone job readable when Temporal is down', async () => {
    const core = { temporal: { address: `127.0.0.1:${await freePort()}` } };
    const { code, stdout } = await runCommand(['status', writeJob(streamJob({ core }))], {
      env: { DATAX_STATE_DIR: tempDir() },
    });
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/^Distributed runs are not known.*\nNo run of/),
    ]);
  });

  test('says what is wrong with its flags', async () => {
    const path = writeJob(streamJob());
    const cases = [
      [[path, '-mode', 'distribute'], 2, /--temporal HOST:PORT/],
      [[path, ...cluster.flags()], 2, /--temporal goes with -mode distribute/],
      [
        [path, '-mode', 'distribute', ...cluster.flags(), '--namespace', 'none'],
        1,
        /Namespace none is not found/,
      ],
      [['worker', ...cluster.flags(), '--namespace', 'none'], 1, /Namespace none is not found/],
      [['worker', '--temporal', 'http://x'], 1, /core.temporal.address/],
    ];
    for (const [args, status, reason] of cases) {
      const { code, stderr } = await runCommand(args);
      expect([code, stderr]).toEqual([status, expect.stringMatching(reason)]);
    }
  });
});
