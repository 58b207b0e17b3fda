import { END_OF_TRANSACTION, throughProxy } from '../../test/support/kafka/topics.js';
import { KAFKA, startKafka } from '../../test/support/servers/kafka.js';
import { MONGODB, startMongodb } from '../../test/support/servers/mongodb.js';
import { OPENSEARCH, startOpenSearch } from '../../test/support/servers/opensearch.js';
import { openIndex } from '../stores/elasticsearch.js';
import { openApi, startPagedApi } from '../stores/http.js';
import { openTopic } from '../stores/kafka.js';
import { openCollection } from '../stores/mongodb.js';
import { openStream } from '../stores/stream.js';
import { ALL_MODES, drawClearing, installed, stoppedBy, WHOLE } from './common.js';

const mongodb = {
  source: { weight: 7, modes: WHOLE },
  target: {
    weight: 7,
    modes: ALL_MODES,
    draw(dice, { mode, isConstant }) {
      const hasKey = !isConstant && dice.chance(0.6);
      return {
        // A lone server knows a row again only by its key.
        server: hasKey && dice.chance(0.5) ? 'mongodb-lone' : 'mongodb',
        hasKey,
        replaces: hasKey && dice.chance(0.3),
        isCleared: drawClearing(dice, mode, 0.6),
      };
    },
  },
  servers: {
    mongodb: installed(MONGODB, startMongodb, { isLone: false }),
    'mongodb-lone': installed(MONGODB, startMongodb, { isLone: true }),
  },
  ...stoppedBy('SIGTERM'),
  open: openCollection,
  commit: /commitTransaction|pending/,
};

const elasticsearch = {
  target: {
    weight: 6,
    modes: ALL_MODES,
    draw: (dice, { mode, isConstant }) => ({
      hasKey: !isConstant && dice.chance(0.4),
      // Only a job without checkpoints can swap an index.
      swaps: mode === 'plain' && dice.chance(0.6),
      isCleared: drawClearing(dice, mode, 0.6),
    }),
  },
  servers: { opensearch: installed(OPENSEARCH, startOpenSearch) },
  open: openIndex,
  commit: /"_id":"[^"]*7"|_aliases/,
  hasLocalLedger: true,
  // An index shows uncommitted rows until the next task has deleted them.
  mayRepeat: ({ isCleared, hasKey }, { isDone }) => !isDone && (isCleared || !hasKey),
};

const drawTopic = (dice, { side }) => ({
  isSource: side === 'source',
  partitions: dice.pick(1, 3, 7),
  codec: dice.pick('none', 'gzip', 'snappy', 'lz4', 'zstd'),
  isKeyed: dice.chance(0.5),
});

/** As a source it gets deliveries as an increment does, and as a target it is never cleared. */
const kafka = {
  source: { weight: 40, modes: ['incremental'], channels: ['memory'], draw: drawTopic },
  target: { weight: 7, modes: ['resume', 'incremental', 'spool'], draw: drawTopic },
  servers: { kafka: installed(KAFKA, startKafka) },
  ...stoppedBy('SIGTERM'),
  open: openTopic,
  alterReply: throughProxy,
  commit: END_OF_TRANSACTION,
};

const http = {
  source: {
    weight: 5,
    modes: WHOLE,
    draw: (dice) => ({ paging: dice.pick('number', 'offset', 'cursor', 'link'), isGzip: dice.chance(0.3) }),
  },
  servers: { http: startPagedApi },
  open: openApi,
  // Each page is a request.
  mostRows: 4000,
};

const stream = {
  isConstant: true,
  source: { weight: 4, modes: WHOLE, unfit: ['body', 'moment', 'day'] },
  // streamwriter replaces its file in each run, so it takes no increments.
  target: {
    weight: 2,
    modes: [...WHOLE, 'spool'],
    draw: (dice, { mode }) => ({ isCleared: mode !== 'spool' }),
    isPlain: true,
    unfit: ['body'],
  },
  open: openStream,
  hasLocalLedger: true,
  mayRepeat: (end, { isDone, mode }) => !isDone || mode !== 'plain',
};

export const SERVICES = { mongodb, elasticsearch, kafka, http, stream };
