import { setTimeout as sleep } from 'node:timers/promises';
import { isFtpAvailable, startFtp } from '../../test/support/servers/ftp.js';
import { HADOOP, hadoopClasspath } from '../../test/support/servers/hadoop-jars.js';
import { startHdfs } from '../../test/support/servers/hdfs.js';
import { isS3Available, startS3 } from '../../test/support/servers/s3.js';
import { openFiles } from '../stores/files.js';
import { FORMATS } from '../stores/formats.js';
import { STORAGES } from '../stores/storages.js';
import { ALL_MODES, drawClearing, installed, WHOLE } from './common.js';

const SOURCE_FORMATS = { csv: 6, jsonl: 3, json: 1, parquet: 3, orc: 2, avro: 2, seq: 2, xlsx: 1 };
const TARGET_FORMATS = { csv: 6, jsonl: 3, parquet: 3, orc: 2, xlsx: 1 };
// The others need a table as their source.
const UPKEEPS = ['replace', 'deletes', 'self-referring'];

function drawFiles(dice, { upkeepKind, isConstant }, formats) {
  const format = dice.weighted(formats);
  return {
    format,
    compress: FORMATS[format].isText ? dice.pick('gzip', 'zstd', ...Array(4)) : undefined,
    isPartitioned: !upkeepKind && !isConstant && dice.chance(0.3),
  };
}

function drawSource(dice, context, formats = SOURCE_FORMATS) {
  const { mode, upkeepKind, hasLongBatches } = context;
  // Python is too slow for the workbooks of a large replacement.
  const files = drawFiles(dice, context, upkeepKind ? { ...formats, xlsx: 0 } : formats);
  const end = { ...files, fileCount: dice.int(1, 4), hasBlocks: dice.chance(0.5) };
  if (mode !== 'spool') return end;
  const retiring = dice.pick({}, {}, { archiveDir: 'loaded' }, { deletePolicy: 'immediate' }, null);
  const spool = {
    ...(retiring ?? { trackingPolicy: 'tracker_dir' }),
    retireOn: dice.pick('written', 'buffered'),
    commitCount: hasLongBatches ? 1000 : dice.pick(60, 150, 1000),
  };
  return { ...end, spool, plugin: 'spooldir' };
}

const drawTarget = (dice, context) => ({
  ...drawFiles(dice, context, TARGET_FORMATS),
  isCleared: drawClearing(dice, context.mode, 0.6),
});

/** `drawAccess` chooses the way to the storage. */
const folder = (storage, weight, drawAccess = () => ({})) => ({
  source: {
    weight,
    modes: [...WHOLE, 'spool'],
    upkeeps: UPKEEPS,
    draw: (dice, context) => ({ ...drawAccess(dice), ...drawSource(dice, context) }),
  },
  target: {
    weight,
    modes: ALL_MODES,
    draw: (dice, context) => ({ ...drawAccess(dice), ...drawTarget(dice, context) }),
  },
  open: async (place, plan) => openFiles(await storage(place), place, plan),
  // A kill while files are replaced can leave the old beside the new.
  mayRepeat: ({ isCleared }, { isDone }) => isCleared && !isDone,
});

const local = { ...folder(STORAGES.local, 10), plugin: 'txtfile', isOnDisk: true };

/** A reader of local files that takes one format. */
const sourceOf = (format) => ({
  weight: 3,
  modes: WHOLE,
  draw: (dice, context) => drawSource(dice, context, { [format]: 1 }),
});

const fileServer = (weight, names) => ({
  ...folder(STORAGES.ftp, weight, (dice) => ({ server: dice.pick(...names) })),
  plugin: 'ftp',
  servers: Object.fromEntries(
    names.map((name) => [name, async () => (await isFtpAvailable()) && startFtp(name)]),
  ),
  isOnDisk: true,
});

// FTP's data goes around the proxy, and leaves it only short commands.
const FTP = { hasLocalLedger: true, hasLocalLocks: true, mostProxiedBytes: 300 };

const hdfs = {
  // The NameNodes redirect to the DataNode, so a proxy stands before HttpFS, or sees only the calls of RPC.
  ...folder(STORAGES.hdfs, 4, (dice) => {
    const hasProxy = dice.chance(0.7);
    return { hasProxy, isRpc: !hasProxy || dice.chance(0.5) };
  }),
  servers: { hdfs: installed({ ...HADOOP, findOrInstall: hadoopClasspath }, startHdfs) },
  proxiedPort: (server, { isRpc }) => (isRpc ? server.rpcPorts[0] : server.httpfsPort),
  commit: /op=RENAME|rename2/,
  async restart(server, { lastsMs }) {
    await server.activate(1);
    await sleep(lastsMs);
    await server.activate(0);
  },
};

export const FOLDERS = {
  local,
  jsonfile: { ...local, plugin: 'jsonfile', source: sourceOf('json'), target: undefined },
  excel: {
    ...local,
    plugin: 'excel',
    source: sourceOf('xlsx'),
    // Its one workbook is replaced in one step, by a whole run.
    target: { weight: 8, modes: ['plain'], draw: () => ({ format: 'xlsx', isCleared: true }) },
    mayRepeat: undefined,
  },
  ftp: { ...fileServer(3, ['vsftpd', 'proftpd']), ...FTP, commit: /RNTO / },
  ftps: { ...fileServer(1, ['proftpd-tls']), ...FTP },
  sftp: fileServer(2, ['openssh', 'proftpd-sftp']),
  s3: {
    ...folder(STORAGES.s3, 4),
    servers: { s3: async () => (await isS3Available()) && startS3() },
    commit: /PUT \S+\.manifest|x-amz-copy-source:/i,
    hasLocalLocks: true,
  },
  hdfs,
};
