// Real servers are far away and have many cores, so that our round trips and our own CPU time set the pace.

import { ROUND_TRIP_MS } from '../far.js';
import { dataxCopy } from '../mysql/copies.js';
import { dataxToPostgresql } from '../postgresql/copies.js';
import { copyTables, SMALL_TABLES } from '../postgresql/small-tables.js';

const MANY_CHANNELS = 32;
const FAR = {
  against: 'the same proxy without delay',
  note: `A local proxy puts both servers ${ROUND_TRIP_MS} ms of round trip away. It shares the cores too.`,
};

const ROUTES = {
  'MariaDB → MariaDB': (options) => dataxCopy('mariadb', options),
  'MySQL → PostgreSQL': (options) => dataxToPostgresql('MySQL', options),
  'PostgreSQL → PostgreSQL': (options) => dataxToPostgresql('PostgreSQL', options),
};

function linesOf([route, trialOf]) {
  const plain = trialOf();
  return [
    {
      name: 'far',
      work: `${route}, ${ROUND_TRIP_MS} ms away`,
      ...FAR,
      ours: trialOf({ roundTripMs: ROUND_TRIP_MS }),
      baseline: trialOf({ roundTripMs: 0 }),
      maxRatio: 1.2,
    },
    {
      name: 'channels',
      work: `${route}, ${MANY_CHANNELS} channels`,
      against: 'our plain run',
      ours: trialOf({ setting: { speed: { channel: MANY_CHANNELS } } }),
      baseline: plain,
      maxPeak: 500,
    },
    {
      name: 'cpu',
      work: route,
      against: 'itself',
      metric: 'cpu per byte',
      ours: plain,
      baseline: plain,
      maxValue: 3,
    },
  ];
}

export const servers = {
  name: 'servers',
  title: 'Far servers, many channels and our own CPU time',
  lines: [
    ...Object.entries(ROUTES).flatMap(linesOf),
    {
      name: 'far-tables',
      work: `${SMALL_TABLES}, ${ROUND_TRIP_MS} ms away`,
      ...FAR,
      ours: copyTables({ roundTripMs: ROUND_TRIP_MS }),
      baseline: copyTables({ roundTripMs: 0 }),
      maxValue: 10,
    },
  ],
};
