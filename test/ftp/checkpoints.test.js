import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import {
  COLUMNS,
  eventually,
  expectExit,
  filesOf,
  kill,
  paced,
  rows,
  spoolJob,
  sqliteTarget,
  visibleIn,
} from '../checkpoint/helpers.js';
import { testFormatsInSpool } from '../formats/remote-spool.js';
import { job, runDatax, startDatax } from '../support/datax.js';
import { isFtpAvailable } from '../support/servers/ftp.js';
import { startFtpProxy } from './ftp-proxy.js';
import { folderWith, ftpReader, ftpWriter, linesIn, urlOptions, useServer } from './helpers.js';

const isAvailable = await isFtpAvailable();
const expectAll = (folder, count) =>
  expect(linesIn(folder)).toEqual(rows(0, count).split('\n').slice(0, -1).sort());
const remoteSpool = (server, folder, writer, parameter, setting) =>
  spoolJob('', writer, { ...urlOptions(server, 'spoolDir', folder), ...parameter }, setting);

describe.runIf(isAvailable).each(['vsftpd-implicit-tls', 'openssh'])('checkpoints on %s', (flavor) => {
  const server = useServer(flavor);

  testFormatsInSpool(flavor === 'openssh' ? 'avro' : 'parquet', (files) =>
    urlOptions(server, 'spoolDir', folderWith(server, files)),
  );

  test('a killed copy on two threads resumes, with each row once', async () => {
    const out = folderWith(server);
    const copy = (setting) =>
      job({
        reader: ftpReader(server, { path, column: COLUMNS }),
        writer: ftpWriter(server, { path: out, writeMode: 'append' }),
        setting: { resume: true, ...setting },
        core: { container: { taskGroup: { channel: 1 } } },
      });
    const path = folderWith(server, filesOf(2, 1500));
    const started = startDatax(copy(paced(400, 2)));
    await eventually(() => expect(visibleIn(out).length).toBeGreaterThan(0));
    expect(await kill(started)).toBe(true);
    expect(linesIn(out).length).toBeLessThan(3000);
    expectExit(await runDatax(copy({ speed: { channel: 2 } })));
    expectAll(out, 3000);
  });

  test('a killed spool goes on, and says if it must be the only consumer', async () => {
    const [folder, target] = [folderWith(server, filesOf(3, 200)), await sqliteTarget()];
    const parameter = { commitCount: 100, commitSec: 1, archiveDir: 'done' };
    const drain = (setting) => remoteSpool(server, folder, target.writer(), parameter, setting);
    const started = startDatax(drain(paced(60)));
    await target.waitForRows(201);
    expect(await kill(started)).toBe(true);
    const result = await runDatax(drain());
    expectExit(result);
    await target.expectAll(600);
    expect([visibleIn(folder), visibleIn(`${folder}/done`).length]).toEqual([['done'], 3]);
    expect(/single consumer, since ftps?:.* cannot create a file exclusively/.test(result.output)).toBe(
      flavor !== 'openssh',
    );
  });

  test.runIf(flavor === 'openssh')('two consumers share a spool', async () => {
    const [folder, target] = [folderWith(server, filesOf(12, 100)), await sqliteTarget()];
    const drain = () => runDatax(remoteSpool(server, folder, target.writer(), {}, paced(200)));
    const results = await Promise.all([drain(), drain()]);
    for (const result of results) expectExit(result);
    await target.expectAll(1200);
    expect(visibleIn(folder).filter((name) => name.endsWith('.COMPLETED'))).toHaveLength(12);
  });
});

describe.runIf(isAvailable)('a job over FTP', () => {
  const server = useServer('vsftpd');

  test('loads a spool once, though each run is killed at a later rename', async () => {
    const [folder, out] = [folderWith(server, filesOf(2, 20)), folderWith(server)];
    let started, left;
    const onCommand = (line) =>
      void (line.startsWith('RNTO') && --left === 0 && started.child.kill('SIGKILL'));
    const { port } = await startFtpProxy(server, { onCommand });
    const proxied = { options: { ...server.options, port } };
    const content = remoteSpool(proxied, folder, ftpWriter(proxied, { path: out, writeMode: 'append' }), {
      commitCount: 10,
    });
    let result;
    let kills = -1;
    do {
      left = 1 + Math.floor(++kills / 2);
      result = await (started = startDatax(content)).finished;
    } while (result.signal);
    expectExit(result);
    expect(kills).toBeGreaterThan(5);
    expectAll(out, 40);
    expect(readdirSync(`${folder}/.lock`).filter((name) => name.endsWith('lock'))).toEqual([]);
  });
});
