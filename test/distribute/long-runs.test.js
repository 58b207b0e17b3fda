import { expect, test } from 'vitest';
import { eventually, expectExit, kill, tableTarget } from '../checkpoint/helpers.js';
import { writeJob } from '../fixtures/probe.js';
import { job, runCommand, tempDir } from '../support/datax.js';
import { describeCluster, KEY, slowly, sourceTable, targetDatabase } from './helpers.js';

// A round of one group takes about twelve events.
const LIMITS = {
  'limit.historyCount.suggestContinueAsNew': 10,
  'limit.historyCount.error': 35,
  // A deletion waits for this, which is usually half a minute.
  'history.transferProcessorUpdateAckInterval': '"1s"',
};
const IN_SECOND_ROUND = /group-1\.0 {2}pid/;

describeCluster(
  "a run that is longer than Temporal's history",
  (cluster) => {
    /** A job with one entry for each count of rows. */
    async function entriesOf(counts, core) {
      const [content, targets] = [[], []];
      for (const count of counts) {
        targets.push(await tableTarget(await targetDatabase()));
        content.push({
          reader: (await sourceTable(count)).reader({ table: 't' }),
          writer: targets.at(-1).writer(),
        });
      }
      const whole = job({ ...content[0], core, setting: { runAllContent: true } });
      whole.job.content = content;
      const expectAll = () => Promise.all(targets.map((target, at) => target.expectAll(counts[at])));
      return { whole, targets, expectAll };
    }

    const statusOf = async (content) =>
      (await runCommand(['status', writeJob(content), ...cluster.flags()], { env: KEY })).output;
    const untilStatus = (content, pattern) =>
      eventually(async () => expect(await statusOf(content)).toMatch(pattern), 250);

    test('continues as new, and is reported as one run', async () => {
      await cluster.worker();
      const { whole, expectAll } = await entriesOf([5, 6, 7]);
      const result = await cluster.run(whole);
      expectExit(result);
      expect(result.report.recordsWritten).toBe(18);
      await expectAll();
      expect(await statusOf(whole)).toMatch(/has succeeded[^]*18 written/);
    });

    test('is found again after its command has died, and is not run twice', async () => {
      await cluster.worker();
      const { whole, targets, expectAll } = await entriesOf([5, 30]);
      // The run cannot end before its command has died.
      const gate = await targets[1].db.connect();
      await gate.run(
        'create function pass() returns trigger language plpgsql as $$ begin perform pg_advisory_xact_lock(1); return new; end $$',
        'create trigger gate before insert on t for each row execute function pass()',
        'select pg_advisory_lock(1)',
      );
      const env = { DATAX_STATE_DIR: tempDir() };
      const first = cluster.start(whole, { env });
      await untilStatus(whole, IN_SECOND_ROUND);
      expect(await kill(first)).toBe(true);
      await gate.run('select pg_advisory_unlock(1)');
      await untilStatus(whole, /has succeeded/);
      const result = await cluster.run(whole, { env });
      expect([result.report.recordsWritten, result.output]).toEqual([
        35,
        expect.stringContaining('no new run'),
      ]);
      await expectAll();
    });

    test('is attached to and cancelled in a later execution, and read without its first', async () => {
      await cluster.worker();
      const { whole } = await entriesOf([5, 5000], slowly(10));
      const first = cluster.start(whole);
      await untilStatus(whole, IN_SECOND_ROUND);
      const { stdout } = await kill(first).then(() => first.finished);
      const second = cluster.start(whole);
      await second.waitFor(/Attached/);
      second.child.kill('SIGINT');
      expect((await second.finished).report.error.code).toBe('INTERRUPTED');
      expect(await statusOf(whole)).toMatch(/has failed: \[INTERRUPTED\][^]*1 of 2 task/);

      const { events } = await cluster.historyOf({ stdout });
      const runId = events[0].workflowExecutionStartedEventAttributes.firstExecutionRunId;
      const workflowExecution = { workflowId: /the run (datax-[\w-]+)/.exec(stdout)[1], runId };
      const { workflowService } = await cluster.client();
      await workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
      await untilStatus(whole, /has failed[^]*no longer keeps the start/);
    });
  },
  LIMITS,
);
