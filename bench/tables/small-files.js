import { utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { job } from '../../test/support/jobs.js';
import { measureDatax, SETTING } from '../datax.js';
import { mysqlServer } from '../mysql/servers.js';

const ROWS_PER_FILE = 10;

function loadFiles(count) {
  return async (stage) => {
    const target = await stage.use(mysqlServer, 'mariadb', 'target');
    const spoolDir = stage.freshFolder('spool');
    for (let file = 0; file < count; file++) {
      const lines = Array.from(
        { length: ROWS_PER_FILE },
        (_, row) => `${file * ROWS_PER_FILE + row},event ${row} of file ${file}\n`,
      );
      writeFileSync(join(spoolDir, `${file}.csv`), lines.join(''));
      utimesSync(join(spoolDir, `${file}.csv`), file, file);
    }
    await target.run(
      'set global local_infile = ON',
      'drop table if exists datax_progress, events',
      'create table events (id bigint, note varchar(80))',
    );
    const reader = { name: 'spooldirreader', parameter: { spoolDir } };
    const result = await measureDatax(
      job({ reader, writer: target.writer({ table: 'events' }), setting: SETTING }),
    );
    const [counts] = await target.query('select count(*), count(distinct id) from events');
    if (counts.some((found) => Number(found) !== count * ROWS_PER_FILE))
      throw new Error(`${count} files gave ${counts[0]} rows with ${counts[1]} ids.`);
    return result;
  };
}

export const smallFiles = {
  name: 'small-files',
  work: `10,000 files of ${ROWS_PER_FILE} rows → MySQL`,
  against: '1,000 such files',
  ours: loadFiles(10_000),
  baseline: loadFiles(1000),
  maxRatio: 12,
};
