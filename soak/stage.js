import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { job } from '../test/support/jobs.js';
import { openProxy } from '../test/support/open-proxy.js';
import { openDisk } from './disk.js';
import { faultsOf } from './plan.js';
import { instanceOf } from './servers.js';
import { systemOf } from './systems/index.js';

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
    return files;
  }

  async function openEnd(side) {
    const end = plan[side];
    const system = systemOf(end);
    const shared = servers[instanceOf(plan, end)];
    const standIn = await system.startStandIn?.(shared, { side, end });
    if (standIn) onClose(standIn.stop);
    const server = standIn ?? shared;
    let awaited;
    const untilSent = (pattern) => new Promise((resolve) => (awaited = { pattern, resolve }));
    function overhear(chunk, direction) {
      if (direction === 'toServer' && awaited?.pattern.test(chunk.toString('latin1'))) awaited.resolve();
      const { alterReply } = system;
      return alterReply && direction === 'toClient' ? alterReply(chunk, server.port, proxy.port) : chunk;
    }
    const proxy = end.hasProxy
      ? await openProxy({ port: system.proxiedPort?.(server, end) ?? server.port }, overhear)
      : undefined;
    if (proxy) onClose(proxy.close);
    const name = `${side}_${plan.number}`;
    const store = await system.open(
      { side, end, server, port: proxy?.port, name, folder: folderFor(side) },
      plan,
    );
    if (store.remove) onClose(store.remove);
    return { system, server, proxy, store, untilSent };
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
