import { chmodSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { job } from '../test/support/jobs.js';
import { throughProxy } from '../test/support/kafka/topics.js';
import { openProxy } from '../test/support/open-proxy.js';
import { openDisk } from './disk.js';
import { faultsOf } from './plan.js';
import { openIndex } from './stores/elasticsearch.js';
import { openFiles } from './stores/files.js';
import { openApi } from './stores/http.js';
import { openTopic } from './stores/kafka.js';
import { openChangingTable, openKeptTable } from './stores/kept-table.js';
import { openCollection } from './stores/mongodb.js';
import { openStream } from './stores/stream.js';
import { openTable } from './stores/table.js';

const TRANSFER_SEC = 1.5;

/** A round's folders, small disks, proxies, source and target. `onClose` takes what undoes each. */
export async function setStage(plan, servers, folder, onClose) {
  const disks = {};
  function folderFor(side) {
    const disk = join(folder, side);
    mkdirSync(disk);
    if (faultsOf(plan).some((fault) => fault.kind === 'full disk' && fault.side === side)) {
      disks[side] = openDisk(disk);
      onClose(disks[side].close);
    }
    const files = join(disk, 'files');
    mkdirSync(files);
    // The FTP servers may run as another user.
    if (plan[side]?.kind === 'ftp') chmodSync(files, 0o777);
    return files;
  }

  async function openEnd(side) {
    const end = plan[side];
    const server = servers[end.server];
    let awaited;
    const untilSent = (pattern) => new Promise((resolve) => (awaited = { pattern, resolve }));
    function overhear(chunk, direction) {
      if (direction === 'toServer' && awaited?.pattern.test(chunk.toString('latin1'))) awaited.resolve();
      return end.kind === 'kafka' && direction === 'toClient'
        ? throughProxy(chunk, server.port, proxy.port)
        : chunk;
    }
    const proxy = end.hasProxy
      ? await openProxy(
          { port: end.isRpc ? server.rpcPorts[0] : (server.httpfsPort ?? server.port) },
          overhear,
        )
      : undefined;
    if (proxy) onClose(proxy.close);
    const place = { end, server, port: proxy?.port, name: `${side}_${plan.number}`, folder: folderFor(side) };
    const openSql = plan.upkeep ? { source: openChangingTable, target: openKeptTable }[side] : openTable;
    const open = end.isSql
      ? openSql
      : ({
          stream: openStream,
          http: openApi,
          mongodb: openCollection,
          kafka: openTopic,
          elasticsearch: openIndex,
        }[end.kind] ?? openFiles);
    const store = await open(place, plan);
    if (store.remove) onClose(store.remove);
    return { end, server, proxy, store, untilSent };
  }

  const state = folderFor('state');
  const ends = { source: await openEnd('source'), target: await openEnd('target') };
  return { ends, disks, state, dirtyFile: join(state, 'dirty.jsonl') };
}

export function jobOf(plan, { ends, dirtyFile }, columns) {
  const file = {
    maxFileSize: plan.segmentBytes,
    capacityBytes: plan.capacityBytes,
    minimumRequiredSpace: 0,
    writerRetrySec: 10,
  };
  return job({
    reader: ends.source.store.reader(),
    writer: ends.target.store.writer(columns),
    setting: {
      // The limit makes a small job last long enough to be hit.
      speed: {
        channel: plan.channels,
        record: Math.ceil(plan.rowCount / (plan.upkeep ? 1 : plan.deliveries.length) / TRANSFER_SEC),
      },
      resume: plan.mode === 'resume' && !plan.isUnasked ? true : undefined,
      retrySec: 10,
      errorLimit: { record: plan.target.refusesRows ? 1000 : 0 },
      ...(plan.target.refusesRows && { dirtyFile }),
    },
    core: {
      transport: {
        channel: {
          ...(plan.channel === 'file' && { class: 'file', file }),
          // A throttled batch holds the rows of one such interval.
          ...(plan.hasLongBatches && { flowControlInterval: 300 }),
        },
      },
      container: {
        job: { reportInterval: 100 },
        taskGroup: { channel: plan.hasThreads ? 1 : 'auto' },
        task: { failOver: { maxRetryTimes: plan.taskAttempts, retryIntervalInMsec: 200 } },
      },
    },
  });
}
