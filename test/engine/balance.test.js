import { describe, expect, test } from 'vitest';
import { spoolJob, visibleIn } from '../checkpoint/helpers.js';
import { copyJob, fileWriter, folderWith } from '../files/helpers.js';
import { PLACES, PLUGINS, runProbe } from '../fixtures/probe.js';
import { runDatax, tempDir } from '../support/datax.js';

const FILES = { 'in.csv': '1,a\n2,b\n3,c\n' };
const CHECKPOINTED = { setting: { resume: true, delivery: 'at-least-once' } };

describe('a row that is lost between reader and writer', () => {
  async function runLossy(content, args = []) {
    content.job.content[0].transformer = [{ name: 'lossy' }];
    const { code, report } = await runDatax(content, {
      args: ['--plugin-dir', PLUGINS, ...args],
      endsProcess: true,
    });
    expect(code).toBe(1);
    expect(report.error.message).toContain('3 row(s) were read, but 2 were written, 0 dirty and 0 dropped');
  }

  test.each([[[]], [['--resume']]])('fails a job run with %j, which publishes nothing', async (args) => {
    const to = tempDir();
    await runLossy(copyJob(FILES, to), args);
    expect(visibleIn(to)).toEqual([]);
  });

  test('keeps its file in the spool, and is not committed', async () => {
    const [spool, to] = [folderWith(FILES), tempDir()];
    await runLossy(spoolJob(spool, fileWriter(to, { writeMode: 'append' }), { deletePolicy: 'immediate' }));
    expect([visibleIn(spool), visibleIn(to)]).toEqual([['in.csv.inprogress'], []]);
  });
});

describe.each([...PLACES, ['checkpoints', CHECKPOINTED]])('with %s', (_, place) => {
  const setting = { ...place.setting, errorLimit: { record: 100 } };

  test('rows that the target drops are counted apart', async () => {
    const { code, report, stdout } = await runProbe({ ...place, setting, writer: { dirty: 1, dropped: 2 } });
    const tasks = report.tasks.length;
    expect(code).toBe(0);
    expect(report).toMatchObject({
      recordsRead: 10 * tasks,
      recordsWritten: 7 * tasks,
      recordsDirty: tasks,
      recordsDropped: 2 * tasks,
    });
    expect(stdout).toMatch(new RegExp(`Records dropped +${2 * tasks}\n`));
  });

  test('a writer may not account for more rows than it was given', async () => {
    const { report } = await runProbe({ ...place, setting, writer: { dirty: 1, dropped: 10 } });
    expect(report.error.message).toContain(
      'it was given 10 row(s), and reported 1 as dirty and 10 as dropped',
    );
  });
});
