import { backlog } from './backlog.js';
import { clickhouse, clickhouseMemory } from './clickhouse.js';
import { distribute } from './distribute.js';
import { elasticsearch } from './elasticsearch.js';
import { json } from './json.js';
import { excel } from './excel.js';
import { kafka } from './kafka.js';
import { manyJobs } from './many-jobs.js';
import { memory } from './memory.js';
import { mirror } from './mirror.js';
import { mongodb } from './mongodb.js';
import { mariadb, mysql } from './mysql.js';
import { orc } from './orc.js';
import { parquet } from './parquet.js';
import { postgresql } from './postgresql.js';
import { related } from './related.js';
import { remote } from './remote.js';
import { replace } from './replace.js';
import { schemas } from './schemas.js';
import { servers } from './servers.js';
import { shapes } from './shapes.js';
import { streamLoad } from './stream-load.js';
import { text } from './text.js';
import { wideTables } from './wide.js';

/**
 * A table is `{ name, title, lines }`, with the `share` of the rows that it takes if not all. `sizeOf` puts those rows
 * into words, and `worstFirst` sorts its lines by their ratios.
 *
 * A line is `{ name, work, against, ours, baseline }`. The last two are trials: functions of a `Stage` that do the
 * work once, check its result and return its measures. Lines that name the same trial share its runs. A line may
 * also have a `metric`, its own number of `runs`, a `note`, and targets: `maxRatio`, `maxValue` for both sides,
 * `maxExcess` for how much more ours may be, and `maxPeak` for our memory.
 *
 * Servers stay up for the tables that follow with the same share and `stage`, so those that are never quite idle come last.
 */
export const tablesOf = (seed) => [
  ...wideTables(seed),
  mariadb,
  postgresql,
  servers,
  schemas,
  manyJobs,
  related,
  replace,
  text,
  json,
  parquet,
  orc,
  excel,
  streamLoad,
  backlog,
  mysql,
  mirror,
  distribute,
  shapes,
  memory,
  clickhouse,
  clickhouseMemory,
  mongodb,
  elasticsearch,
  kafka,
  remote,
];
