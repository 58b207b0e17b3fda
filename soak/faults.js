import { setTimeout as sleep } from 'node:timers/promises';

const TAKEOVER_MS = 10_000;

/** Sleeps, but no longer than the process lives. */
const wait = (ms, attempt) => Promise.race([sleep(ms, undefined, { ref: false }), attempt.ended]);

/** Has a proxy act in the middle of the traffic, and counts a hit only if it did. */
async function onTraffic({ fault, ends, attempt, hit }, act) {
  const { proxy, system } = ends[fault.side];
  const afterBytes = fault.bytes % (system.mostProxiedBytes ?? Infinity);
  const direction = fault.side === 'source' ? 'toClient' : 'toServer';
  await Promise.race([act(proxy, { afterBytes, direction }).then(hit), attempt.ended]);
}

const signalling = (name) => (scene) => {
  scene.hit();
  scene.attempt.signal(name);
};

/** Each calls `hit` at the moment when it strikes. The round heals what they leave broken. */
const FAULTS = {
  kill: signalling('SIGKILL'),
  terminate: signalling('SIGTERM'),

  async pause(scene) {
    signalling('SIGSTOP')(scene);
    await sleep(scene.fault.lastsMs);
    scene.attempt.signal('SIGCONT');
  },

  async takeover(scene) {
    signalling('SIGSTOP')(scene);
    const rival = await scene.startRival();
    // A harsh one wakes the first process while the second is writing.
    const isDue = () => scene.fault.isHarsh && rival.rowsMoved > 0;
    await Promise.race([rival.until(isDue), wait(TAKEOVER_MS, rival)]);
    scene.attempt.signal('SIGCONT');
  },

  async twin({ attempt, startRival, hit }) {
    const rival = await startRival();
    hit();
    await attempt.until(() => attempt.rowsMoved > 0);
    if (rival.isAlive()) hit();
  },

  drop: (scene) => onTraffic(scene, (proxy, when) => proxy.drop(when)),
  stall: (scene) =>
    onTraffic(scene, (proxy, when) => proxy.stall({ ...when, existingOnly: !scene.fault.isHarsh })),

  async outage(scene) {
    const { proxy } = scene.ends[scene.fault.side];
    await onTraffic(scene, (_, when) => proxy.drop(when).then(proxy.refuse));
    await wait(scene.fault.lastsMs, scene.attempt);
    proxy.accept();
  },

  async 'lost commit'({ fault, ends, attempt, hit }) {
    const { proxy, system } = ends.target;
    const lost = proxy.drop({ afterClientSends: system.commit }).then(() => {
      hit();
      if (fault.isHarsh) attempt.signal('SIGKILL');
    });
    await Promise.race([lost, attempt.ended]);
  },

  restart({ fault, ends, hit }) {
    const { server, system } = ends[fault.side];
    hit();
    return system.restart(server, fault);
  },

  crash({ fault, ends, hit }) {
    hit();
    return ends[fault.side].server.restart('SIGKILL');
  },

  async 'full disk'({ fault, disks, attempt, hit }) {
    hit();
    disks[fault.side].fill(fault.isHarsh ? 0 : fault.bytes, attempt.pid);
    await wait(4 * fault.lastsMs, attempt);
    disks[fault.side].free(attempt.pid);
  },
};

async function untilDue({ fault, ends, attempt, rowsDue }) {
  if (fault.when === 'statement')
    return Promise.race([ends.target.untilSent(new RegExp(fault.statement)), attempt.ended]);
  // A small source is soon read to its end, so its connections are watched from the first row.
  const isEarly = fault.side === 'source' && fault.kind !== 'full disk';
  const midway = isEarly ? 1 : Math.max(1, fault.share * rowsDue);
  const least = { start: 0, midway, end: rowsDue }[fault.when];
  await attempt.until(() => attempt.output !== '' && attempt.rowsMoved >= least);
  await wait(fault.when === 'end' ? fault.delayMs / 10 : fault.delayMs, attempt);
}

/**
 * Waits for the fault's moment and strikes. Gives 'moving' if the process had by then reported some of its
 * `rowsDue` but not all, 'idle' if it had reported none or all, and 'missed' if it ended untouched.
 */
export async function inflict(scene) {
  const { fault, attempt, rowsDue } = scene;
  if (fault.when !== 'launch') await untilDue(scene);
  let outcome = 'missed';
  const hit = () => {
    if (attempt.isAlive()) outcome = attempt.rowsMoved > 0 && attempt.rowsMoved < rowsDue ? 'moving' : 'idle';
  };
  if (attempt.isAlive()) await FAULTS[fault.kind]({ ...scene, hit });
  return outcome;
}
