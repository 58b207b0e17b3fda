import {
  chmodSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { COLUMNS, expectExit, expectRefused, paced, rows } from '../checkpoint/helpers.js';
import { EARLIER, SAVED } from '../files/helpers.js';
import { job, runDatax, startDatax, tempDir } from '../support/datax.js';
import { PASSWORD } from '../support/servers/ftp-flavors.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { sampledOn } from '../support/sweep.js';
import { startFtpProxy } from './ftp-proxy.js';
import {
  folderWith,
  ftpReader,
  ftpWriter,
  linesIn,
  localWriter,
  ownServer,
  urlOptions,
  useServer,
} from './helpers.js';

const isAvailable = await isFtpAvailable();
const sorted = (text) => text.split('\n').slice(0, -1).sort();
const ON_THREADS = { setting: { speed: { channel: 2 } }, core: { container: { taskGroup: { channel: 1 } } } };

describe.runIf(isAvailable).each(['vsftpd', 'proftpd-tls', 'openssh'])(
  'ftpreader and ftpwriter on %s',
  (flavor) => {
    const server = useServer(flavor);

    test('read files as people save them', async () => {
      const reader = ftpReader(server, { path: folderWith(server, SAVED.files), ...SAVED.parameter });
      const { stdout } = await runDatax(job({ reader, writer: { name: 'streamwriter' } }), {
        args: ['--loglevel', 'off'],
      });
      expect(sorted(stdout)).toEqual(SAVED.printed);
    });

    test('give each table a folder under @table, and verify it', async () => {
      const db = createSqliteDatabase();
      await db.run('create table a (n)', 'create table b (n)', 'insert into a values (1)');
      const out = folderWith(server);
      const writer = ftpWriter(server, {
        path: `${out}/@table`,
        fileName: '@table.csv',
        singleFile: true,
        header: true,
      });
      expectExit(
        await runDatax(job({ reader: db.reader({ table: '*' }), writer, setting: { verify: 'checksum' } })),
      );
      expect(readdirSync(out).sort()).toEqual(['a', 'b']);
      expect(['a/a.csv', 'b/b.csv'].map((name) => readFileSync(`${out}/${name}`, 'utf8'))).toEqual([
        'n\n1\n',
        'n\n',
      ]);
    });

    test('copy a folder on two threads, with empty and compressed files, and replace the earlier output', async () => {
      const path = folderWith(server, {
        'a.csv': rows(0, 9),
        'sub/b [1].csv.gz': gzipSync(rows(9, 5000)),
        empty: '',
        'none/': '',
      });
      const out = folderWith(server, { [`out__${EARLIER}`]: 'old\n', out_log: '' });
      const reader = ftpReader(server, { path, column: COLUMNS });
      const result = await runDatax(job({ reader, writer: ftpWriter(server, { path: out }), ...ON_THREADS }));
      expectExit(result);
      expect(linesIn(out)).toEqual(sorted(rows(0, 5000)));
      expect(readdirSync(out).filter((name) => !name.startsWith('out__'))).toEqual(['out_log']);
      expect(result.output + JSON.stringify(result.report)).not.toContain(PASSWORD);
    });

    test('share a large file between channels, and join the parts in one compressed file', async () => {
      sampledOn({ flavor }, 'vsftpd', 'openssh');
      const text = Array.from({ length: 18_000 }, (_, id) => `${id},${'x'.repeat(1000)}\n`).join('');
      const out = `${folderWith(server)}/new/folder`;
      const reader = ftpReader(server, { path: `${folderWith(server, { a: text })}/a` });
      const writer = ftpWriter(server, { path: out, suffix: '.csv.gz', singleFile: true });
      const result = await runDatax(job({ reader, writer, setting: { speed: { channel: 2 } } }));
      expectExit(result);
      expect(result.report.tasks).toHaveLength(2);
      expect(readdirSync(out)).toEqual(['out.csv.gz']);
      expect(String(gunzipSync(readFileSync(`${out}/out.csv.gz`))) === text).toBe(true);
    });

    test('a single file keeps the mode of the one that it replaces', async () => {
      const out = folderWith(server);
      const reader = ftpReader(server, { path: folderWith(server, { a: rows(0, 5), b: rows(5, 9) }) });
      const copying = job({ reader, writer: ftpWriter(server, { path: out, singleFile: true }) });
      expectExit(await runDatax(copying));
      for (const mode of [0o600, 0o440]) {
        chmodSync(`${out}/out`, mode);
        const result = await runDatax(copying);
        // An anonymous login may not change modes.
        if (flavor === 'vsftpd') expectRefused(result, /with a more open one/);
        else expectExit(result);
        expect([statSync(`${out}/out`).mode & 0o777, readFileSync(`${out}/out`, 'utf8')]).toEqual([
          mode,
          rows(0, 9),
        ]);
      }
    });

    test('a resumable job under nonConflict keeps a file that appears during its run', async () => {
      sampledOn({ flavor }, 'vsftpd', 'openssh');
      const out = folderWith(server);
      const copying = job({
        reader: ftpReader(server, { path: folderWith(server, { a: rows(0, 20) }) }),
        writer: ftpWriter(server, { path: out, singleFile: true, writeMode: 'nonConflict' }),
        setting: { resume: true, ...paced(10) },
      });
      const started = startDatax(copying);
      await started.waitFor(/1 task\(s\)/);
      writeFileSync(`${out}/out`, 'theirs');
      expectRefused(await started.finished, /exists, and writeMode is nonConflict/);
      expect(readFileSync(`${out}/out`, 'utf8')).toBe('theirs');
      rmSync(`${out}/out`);
      expectExit(await runDatax(copying));
      expect(readFileSync(`${out}/out`, 'utf8')).toBe(rows(0, 20));
    });

    test('a failed job leaves the folder as it was', async () => {
      sampledOn({ flavor }, 'vsftpd', 'openssh');
      const path = folderWith(server, { a: rows(0, 200_000), b: `${rows(0, 5000)}no number,x\n` });
      const out = folderWith(server, { [`out__${EARLIER}`]: 'old\n' });
      const [reader, writer] = [
        ftpReader(server, { path, column: COLUMNS }),
        ftpWriter(server, { path: out }),
      ];
      const setting = { speed: { channel: 1 }, errorLimit: { record: 0 } };
      expect((await runDatax(job({ reader, writer, setting }))).report.error.code).toBe('DIRTY_LIMIT');
      expect(readdirSync(out)).toEqual([`out__${EARLIER}`]);
    });

    test('a URL serves the file plugins, here for Parquet', async () => {
      sampledOn({ flavor }, 'proftpd-tls', 'openssh');
      const [path, stored, out] = [tempDir(), folderWith(server), tempDir()];
      writeFileSync(`${path}/a`, rows(0, 100));
      const remote = { ...urlOptions(server, 'path', stored), fileFormat: 'parquet' };
      const reader = (parameter) => ({ name: 'txtfilereader', parameter });
      expectExit(
        await runDatax(job({ reader: reader({ path, column: COLUMNS }), writer: localWriter('', remote) })),
      );
      expectExit(await runDatax(job({ reader: reader(remote), writer: localWriter(out) })));
      expect(linesIn(out)).toEqual(sorted(rows(0, 100)));
    });
  },
);

test.runIf(isAvailable)('a server that runs out of room leaves nothing in view', async () => {
  const server = await ownServer('proftpd', { settings: 'MaxStoreFileSize 100 Kb' });
  const out = folderWith(server);
  const reader = ftpReader(server, { path: folderWith(server, { a: rows(0, 5), b: rows(5, 20_000) }) });
  const { report } = await runDatax(job({ reader, writer: ftpWriter(server, { path: out }) }));
  expect(report.error.message).toMatch(/cannot write ftp:.*out__/);
  expect(readdirSync(out)).toEqual([]);
});

describe.runIf(isAvailable)('the path of ftpreader', () => {
  const server = useServer('vsftpd');
  const FILES = {
    'a1.csv': 'a1\n',
    '.a1.csv': 'hidden\n',
    'a.csv': 'a\n',
    'a2.csv/part': 'part\n',
    'old/a3.csv': 'a3\n',
    'none/sub/': '',
  };
  async function read(path, parameter) {
    const [folder, out] = [folderWith(server, FILES), `${tempDir()}/out`];
    const reader = ftpReader(server, {
      path: [path].flat().map((each) => each.replace('@', folder)),
      ...parameter,
    });
    const result = await runDatax(job({ reader, writer: localWriter(out) }));
    return { ...result, lines: existsSync(out) ? linesIn(out) : [] };
  }

  test('matches names in one folder, and gives each file once', async () => {
    const result = await read(['@/a?.csv', '@/*1.csv', '@/*.txt'], { connectPattern: 'PORT' });
    expect(result.lines).toEqual(['a1', 'part']);
    expect(result.output).toMatch(/PORT is ignored[^]*\*\.txt has no data/);
  });

  test('leaves out hidden files unless it names them', async () => {
    expect((await read('@')).lines).toEqual(['a', 'a1', 'a3', 'part']);
    expect((await read('@/.*')).lines).toEqual(['hidden']);
  });

  test.each(['@/none', '@/none/*.csv'])('may be an empty folder, as %s', async (path) => {
    const result = await read(path, { column: COLUMNS });
    expectExit(result);
    expect(result.output).toContain('has no data');
  });

  test.each([
    ['@/*.txt', {}, 'no file was found at'],
    ['@/missing', {}, 'does not exist'],
    ['@/*/a3.csv', {}, 'wildcards only in its last part'],
    ['old', {}, 'path must start with /'],
    ['@', { maxTraversalLevel: 1 }, 'deeper than maxTraversalLevel'],
  ])('fails for %s %o', async (path, parameter, message) => {
    expect((await read(path, parameter)).report.error.message).toContain(message);
  });

  test('reads files and folders whose names are not UTF-8', async () => {
    const folder = folderWith(server, { '杭 à': 'a\n' });
    mkdirSync(Buffer.from(`${folder}/\xba\xbc`, 'latin1'));
    writeFileSync(Buffer.from(`${folder}/\xba\xbc/caf\xe9`, 'latin1'), 'b\n');
    expect((await read(folder)).lines).toEqual(['a', 'b']);
  });

  test('fails if the server says that it has cut the listing short', async () => {
    const onReply = (line, command) =>
      command?.startsWith('LIST') && line.startsWith('226')
        ? '226-Options: -a -l\r\n226 Output truncated to 10000 matches'
        : line;
    const { port } = await startFtpProxy(server, { onReply });
    expect((await read('@', { port })).report.error.message).toContain('cut the listing short');
  });

  test('fails if a file is replaced after it was listed', async () => {
    const folder = folderWith(server, { b: '1,100\n2,200\n' });
    let transfers = 0;
    // The first transfer is that of the check.
    const onCommand = (line) => {
      if (line.startsWith('RETR') && ++transfers === 2) writeFileSync(`${folder}/b`, '1,12345\n2,67890\n');
    };
    const { port } = await startFtpProxy(server, { onCommand });
    const { report, lines } = await read(folder, { port });
    expect([report.error.message, lines]).toEqual([expect.stringContaining('the file was changed'), []]);
  });

  test('a password in a URL is refused, and not shown', async () => {
    const parameter = {
      path: `ftp://anonymous:Medlar77@127.0.0.1:${server.port}/a`,
      storageOptions: { username: 'anonymous' },
    };
    const { output } = await runDatax(
      job({ reader: { name: 'txtfilereader', parameter }, writer: localWriter(tempDir()) }),
    );
    expect(output).toContain('in storageOptions, not in the URL');
    expect(output).not.toContain('Medlar77');
  });
});
