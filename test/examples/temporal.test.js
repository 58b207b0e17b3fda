import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../files/helpers.js';
import { job, runCommand } from '../support/datax.js';
import { orSkip } from '../support/servers/installations.js';
import { createScratchSpace } from '../support/servers/scratch-space.js';
import { freePort } from '../support/servers/start.js';
import { installTemporal, TEMPORAL } from '../support/servers/temporal.js';
import { createSqliteDatabase } from '../support/sqlite.js';
import { startWorker } from '../support/worker.js';
import { commandsIn, examples, localized } from './manual.js';
import { constants } from './running.js';

const program = await orSkip(TEMPORAL, installTemporal);

test.skipIf(!program)('the commands of a distributed run', async () => {
  const [text] = examples('docs/distributed.md', 'sh');
  const port = await freePort();
  const lines = commandsIn(localized(text, { 'localhost:7233': `127.0.0.1:${port}` }));
  const [server, worker, submit] = lines.map((line) => line.split(' ').slice(1));
  expect(lines).toHaveLength(3);

  const space = createScratchSpace('temporal');
  onTestFinished(() => space.remove());
  const listening = ['--headless', '--ip', '127.0.0.1', '--port', String(port)];
  const started = space.start(program, [...server, ...listening], { HOME: space.folder });
  expect(await Promise.race([started.logged(`:${port}`), started.exited]), started.log()).toBeUndefined();
  onTestFinished((await startWorker(worker.slice(1))).stop);

  const db = createSqliteDatabase();
  const content = job({ reader: constants('a'), writer: db.writer({ table: 't', createTable: true }) });
  const cwd = folderWith({ 'job.json': JSON.stringify(content) });
  const { code, output } = await runCommand(submit, { cwd });
  expect(code, output).toBe(0);
  expect(await db.query('select * from t')).toEqual([['a']]);
});
