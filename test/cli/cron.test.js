import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { examples } from '../examples/manual.js';
import { streamJob, writeJob } from '../fixtures/probe.js';
import { tempDir } from '../support/datax.js';
import { childEnv, DATAX } from '../support/launcher.js';
import { findPrograms } from '../support/servers/programs.js';
import { createSqliteDatabase } from '../support/sqlite.js';

const [CRONTAB] = examples('docs/cron.md#crontab', 'crontab');
const [SERVICE, TIMER] = examples('docs/cron.md#systemd', 'ini ini');

const runBare = (words) => spawnSync('env', ['-i', ...words], { cwd: '/', encoding: 'utf8' });

/** Lays out the page's folders below a new root, with a job that loads `value`, and moves the example there. */
async function install(example, value) {
  const root = tempDir();
  for (const folder of ['usr/local/bin', 'etc/datax', 'var/lib/datax'])
    mkdirSync(join(root, folder), { recursive: true });
  symlinkSync(DATAX, join(root, 'usr/local/bin/datax'));
  symlinkSync(process.execPath, join(root, 'usr/local/bin/node'));
  const database = createSqliteDatabase();
  await database.run('create table orders (day text)');
  const content = streamJob({ reader: { column: [{ value }] }, setting: { resume: true } });
  content.job.content[0].writer = database.writer({ table: 'orders' });
  writeFileSync(join(root, 'etc/datax/orders.json'), JSON.stringify(content));
  return {
    root,
    example: example.replace(/\/(usr\/local|etc|var)\//g, `${root}$&`),
    read: (path) => readFileSync(join(root, path), 'utf8'),
    days: async () => (await database.query('select day from orders')).flat(),
  };
}

// The examples use util-linux's flock and GNU's date.
describe.runIf(process.platform === 'linux')('under an empty environment', () => {
  test('the crontab line loads in silence, and not while its lock is held', async () => {
    const { root, example, read, days } = await install(CRONTAB, '${day}');
    const [, line] = example.match(/^(?:[\d*]+ ){5}(.*)/m);
    // Cron ends the command at a bare %.
    const command = line.split(/(?<!\\)%/)[0].replaceAll('\\%', '%');
    const words = [...example.match(/^\w+=.*/gm), '/bin/sh', '-c', command];

    expect(runBare(words)).toMatchObject({ status: 0, stdout: '', stderr: '' });
    expect(read('var/log/datax/orders.log')).toContain('PerfTrace');
    expect(read('var/lib/node_exporter/orders.prom')).toContain('datax_last_run_success{name="orders"} 1');
    const lock = join(root, 'var/lib/datax/orders.lock');
    expect(spawnSync('flock', [lock, 'env', '-i', ...words]).status).toBe(75);
    expect(await days()).toEqual([expect.stringMatching(/^\d{4}-\d\d-\d\d$/)]);
  });

  test("the systemd service's command loads", async () => {
    const { example, read, days } = await install(SERVICE, 'Monday');
    const words = [
      ...example.match(/(?<=^Environment=).*/gm),
      ...example.match(/(?<=^ExecStart=).*/m)[0].split(' '),
    ];
    expect(runBare(words)).toMatchObject({ status: 0, stderr: '' });
    expect(read('var/lib/node_exporter/orders.prom')).toContain(
      'datax_last_run_records_written{name="orders"} 1',
    );
    expect(await days()).toEqual(['Monday']);
  });

  test.runIf(findPrograms('systemd-analyze').length > 0)('systemd finds no fault in the units', async () => {
    const { root, example } = await install(SERVICE, 'Monday');
    const paths = ['service', 'timer'].map((kind) => join(root, `datax-orders.${kind}`));
    writeFileSync(paths[0], example);
    writeFileSync(paths[1], TIMER);
    const { status, stderr } = spawnSync('systemd-analyze', ['verify', ...paths], { encoding: 'utf8' });
    expect(stderr).not.toContain('datax-orders');
    expect(status).toBe(0);
  });

  test('node with the path of the launcher needs neither PATH nor HOME', () => {
    expect(runBare([process.execPath, DATAX, '-q', writeJob()])).toMatchObject({
      status: 0,
      stdout: 'hello\n',
    });
  });
});

// Elsewhere V8 may check WebAssembly's bounds without reserving addresses.
test.runIf(process.platform === 'linux' && process.arch === 'x64').each([
  ['the kernel', 4, []],
  ['the checksum, which starts after the kernel', 16, ['--resume']],
])(
  'under ulimit -v, a job that has no room for %s names the option that lets it run',
  (_, gigabytes, args) => {
    const path = join(tempDir(), 'rows.csv');
    writeFileSync(path, 'a,1\nb,2\n');
    const content = streamJob({ writer: { print: false } });
    content.job.content[0].reader = { name: 'txtfilereader', parameter: { path: [path], column: ['*'] } };
    const limited = [
      '-c',
      `ulimit -v ${gigabytes << 20}; exec "$@"`,
      'sh',
      DATAX,
      '-q',
      ...args,
      writeJob(content),
    ];
    const run = (NODE_OPTIONS) =>
      spawnSync('sh', limited, { env: childEnv({ NODE_OPTIONS }), encoding: 'utf8' });

    const { stderr } = run('');
    expect(stderr).toMatch(/\[IO\].*NODE_OPTIONS=/);
    expect(run(/NODE_OPTIONS=([\w-]+)/.exec(stderr)[1])).toMatchObject({ status: 0 });
  },
);
