import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fileReader, folderWith } from '../files/helpers.js';
import { streamJob, writeJob } from '../fixtures/probe.js';
import { job, runCommand, runDatax, tempDir } from '../support/datax.js';

const modeOf = (path) => statSync(path).mode & 0o777;

test('a new log file or report is private, and an existing one is kept from everyone but its group', async () => {
  const [log, report] = ['log', 'report'].map((name) => join(tempDir(), name));
  const run = () => runCommand([writeJob(streamJob()), '--log-file', log, '--report', report]);
  await run();
  expect([log, report].map(modeOf)).toEqual([0o600, 0o600]);
  chmodSync(log, 0o644);
  chmodSync(report, 0o640);
  await run();
  expect([log, report].map(modeOf)).toEqual([0o640, 0o640]);
});

test.each(['text', 'json'])(
  "a file's name cannot steer the terminal or forge a line of the %s log",
  async (format) => {
    const name = 'a\x1b[2J\x9b\u202e\n2030-01-01 00:00:00.000 [main] INFO  b.csv';
    const content = job({
      reader: fileReader(folderWith({ [name]: 'x\n' }), { column: [{ index: 0, type: 'long' }] }),
      writer: { name: 'streamwriter' },
    });
    const log = join(tempDir(), 'log');
    writeFileSync(log, '');
    const { output } = await runDatax(content, { args: ['--log-format', format, '--log-file', log] });
    const preview = await runCommand(['preview', writeJob(content)]);
    for (const text of [output, readFileSync(log, 'utf8'), preview.output]) {
      expect(text).toContain('\\u001b[2J\\u009b\\u202e');
      expect(text.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
      expect(text).not.toMatch(/^2030/m);
    }
  },
);
